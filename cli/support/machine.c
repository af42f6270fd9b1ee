#include "support/machine.h"

#include "core/error.h"

#include <stdio.h>

const char *device_kind_name(ryle_device_kind kind) {
  return kind == RYLE_CUDA ? "cuda" : kind == RYLE_OPENCL ? "opencl" : "cpu";
}

static ryle_status add_device(const char *name, machine *opened) {
  TRY(ryle_device_open(name, &opened->devices[opened->count]));
  int index = opened->count++;
  opened->infos[index].size = sizeof(ryle_device_info);
  return ryle_device_describe(opened->devices[index], &opened->infos[index]);
}

static void skip_unusable(const char *name, machine *opened) {
  ryle_warn("%s is unusable: %s", name, ryle_error());
  opened->unusable++;
}

static void add_kind(ryle_device_kind kind, machine *opened) {
  int count = 0;
  if (ryle_device_count(kind, &count) != RYLE_OK) skip_unusable(device_kind_name(kind), opened);
  for (int i = 0; i < count && opened->count < MOST_DEVICES; i++) {
    char name[32];
    snprintf(name, sizeof name, "%s:%d", device_kind_name(kind), i);
    if (add_device(name, opened) != RYLE_OK) skip_unusable(name, opened);
  }
}

ryle_status machine_open(const char *name, machine *opened) {
  *opened = (machine){0};
  if (name) return add_device(name, opened);
  TRY(add_device("cpu", opened));
  add_kind(RYLE_CUDA, opened);
  add_kind(RYLE_OPENCL, opened);
  return RYLE_OK;
}

void machine_close(machine *opened) {
  while (opened->count) ryle_device_close(opened->devices[--opened->count]);
}

int machine_find(const machine *opened, ryle_device_kind kind) {
  for (int i = 0; i < opened->count; i++)
    if (opened->infos[i].kind == kind) return i;
  return -1;
}
