/* NVIDIA's run-time compiler. */
#ifndef RYLE_DEVICE_NVRTC_H
#define RYLE_DEVICE_NVRTC_H

#include "device/kernel_source.h"

typedef struct nvrtc_compiler nvrtc_compiler;

/* Finds the newest NVRTC that knows the architecture, and whose binaries the driver can load. A
 * failure says what is wrong with each one that is there. */
ryle_status nvrtc_find(int architecture, int driver_major, const nvrtc_compiler **compiler);

/* As "NVRTC 13.0". */
const char *nvrtc_name(const nvrtc_compiler *compiler);

/* Gives a cubin, which the caller frees, from the cache if it is there. */
ryle_status nvrtc_compile(const nvrtc_compiler *compiler, int architecture, const char *path,
                          const kernel_constants *constants, const char *user_source, void **cubin);

#endif
