/* The devices of this machine. */
#ifndef RYLE_CLI_SUPPORT_MACHINE_H
#define RYLE_CLI_SUPPORT_MACHINE_H

#include <ryle/device.h>

enum { MOST_DEVICES = 64 };

typedef struct {
  int count;
  ryle_device *devices[MOST_DEVICES];
  ryle_device_info infos[MOST_DEVICES];
  int unusable; /* drivers and devices that are present but failed; each got a warning */
} machine;

/* Opens the device called `name`, or with NULL every device. Close it even after a failure. */
ryle_status machine_open(const char *name, machine *opened);
void machine_close(machine *opened);

/* The first device of a kind, or -1. */
int machine_find(const machine *opened, ryle_device_kind kind);

/* "cpu", "cuda" or "opencl". */
const char *device_kind_name(ryle_device_kind kind);

#endif
