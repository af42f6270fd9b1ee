#include "device/variant.h"

#include "core/arguments.h"

#include <stdio.h>

static const char *lacks(const variant_traits *variant, const ryle_device *device) {
  static const char *const kinds[] = {
      [RYLE_CPU] = "the CPU", [RYLE_CUDA] = "a CUDA device", [RYLE_OPENCL] = "an OpenCL device"};
  if (variant->kind != device->kind) return kinds[variant->kind];
  return variant->lacks ? variant->lacks(device) : NULL;
}

static ryle_status unknown_variant(const variant_table *table, const char *name) {
  char names[1024] = "";
  for (int i = 0; i < table->count; i++) {
    size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", table->variants[i]->name);
  }
  return FAIL(RYLE_INVALID, "variant is \"%s\"; the %s has %s", name, table->block, names);
}

ryle_status choose_variant(const variant_table *table, const ryle_device *device,
                           const void *problem, const char *name, const variant_traits **chosen) {
  const variant_traits *latest = NULL;
  const char *need = NULL;
  for (int i = 0; i < table->count; i++) {
    const variant_traits *variant = table->variants[i];
    if (name ? strcmp(name, variant->name) != 0
             : variant->only_by_name || variant->kind != device->kind)
      continue;
    latest = variant;
    need = lacks(variant, device);
    if (!need && variant->declines) need = variant->declines(device, problem);
    if (!need) {
      *chosen = variant;
      return RYLE_OK;
    }
  }
  if (latest)
    return FAIL(RYLE_UNSUPPORTED, "the %s cannot run on %s: variant %s needs %s", table->block,
                device->name, latest->name, need);
  if (name) return unknown_variant(table, name);
  return FAIL(RYLE_UNSUPPORTED, "the %s has no variant for %s", table->block, device->name);
}

bool describe_variant(const variant_table *table, const ryle_device *device, int index,
                      ryle_variant_info *info) {
  if (!device || index < 0 || index >= table->count) return false;
  const variant_traits *variant = table->variants[index];
  ryle_variant_info ours = {
      .name = variant->name, .kind = variant->kind, .lacks = lacks(variant, device)};
  return give_struct("info", info, &ours, sizeof ours) == RYLE_OK;
}
