/* ryle devices: what this machine has, and which variants run on it. */
#include "core/integers.h"
#include "support/command.h"
#include "support/machine.h"
#include "support/terminal.h"

#include <inttypes.h>
#include <ryle/ryle.h>

static const struct {
  const char *name;
  bool (*variant)(const ryle_device *device, int index, ryle_variant_info *info);
} blocks[] = {
    {"beamformer", ryle_beamformer_variant}, {"correlator", ryle_correlator_variant},
    {"delay-sum", ryle_delay_sum_variant},   {"doppler", ryle_doppler_variant},
    {"echo-model", ryle_echo_model_variant}, {"filter", ryle_filter_variant},
    {"flagger", ryle_flagger_variant},       {"steering", ryle_steering_variant},
    {"nudft", ryle_nudft_variant},           {"dedisperser", ryle_dedisperser_variant},
    {"folder", ryle_folder_variant},         {"gather", ryle_gather_variant},
    {"cleaner", ryle_cleaner_variant},       {"searcher", ryle_searcher_variant},
    {"leveller", ryle_leveller_variant},
};

static json_t *device_json(const ryle_device *device, const ryle_device_info *info) {
  json_t *variants = json_object();
  for (int block = 0; block < COUNT_OF(blocks); block++) {
    json_t *names = json_array();
    ryle_variant_info variant = {.size = sizeof variant};
    for (int i = 0; blocks[block].variant(device, i, &variant); i++)
      if (!variant.lacks) json_array_append_new(names, json_text(variant.name));
    json_object_set_new(variants, blocks[block].name, names);
  }
  return json_pack("{so so so so si sI sI so}", "name", json_text(info->name), "kind",
                   json_text(device_kind_name(info->kind)), "model", json_text(info->model),
                   "software", json_text(info->software), "architecture", info->architecture,
                   "memory_bytes", (json_int_t)info->memory_bytes, "compute_units",
                   (json_int_t)info->compute_units, "variants", variants);
}

static void print_device(const ryle_device *device, const ryle_device_info *info) {
  printf("%s: ", info->name);
  print_safe(stdout, info->model);
  printf("\n  %" PRId64 " %s, %s of memory", info->compute_units,
         info->kind == RYLE_CPU ? "threads" : "compute units",
         QUANTITY((double)info->memory_bytes, "B"));
  if (info->architecture)
    printf(", compute capability %d.%d", info->architecture / 10, info->architecture % 10);
  printf("\n  ");
  print_safe(stdout, info->software);
  for (int block = 0; block < COUNT_OF(blocks); block++) {
    printf("\n  %s variants:", blocks[block].name);
    ryle_variant_info variant = {.size = sizeof variant};
    int listed = 0;
    for (int i = 0; blocks[block].variant(device, i, &variant); i++)
      if (!variant.lacks) printf("%s %s", listed++ ? "," : "", variant.name);
    if (!listed) printf(" none");
  }
  printf("\n");
}

static ryle_status report(const machine *found, bool as_json) {
  if (!as_json) {
    for (int i = 0; i < found->count; i++) print_device(found->devices[i], &found->infos[i]);
    return RYLE_OK;
  }
  json_t *list = json_array();
  for (int i = 0; i < found->count; i++)
    json_array_append_new(list, device_json(found->devices[i], &found->infos[i]));
  return print_json(list);
}

static ryle_status run(const invocation *call, void *settings) {
  machine found;
  ryle_status status = machine_open(call->device, &found);
  if (status == RYLE_OK) status = report(&found, call->json);
  machine_close(&found);
  return status;
}

const command devices_command = {
    .name = "devices",
    .summary = "List the CPU and the GPUs, and the variants that run on each",
    .description = "A GPU that is present but unusable gets a warning with the reason.",
    .examples = "ryle devices\n"
                "ryle devices --device auto --json",
    .common = TAKES_DEVICES | TAKES_JSON,
    .run = run,
};
