/* The CUDA side of a pipeline's passes: kernels that give each thread one item. libryle exports
 * this for libryle-io alone. */
#ifndef RYLE_DEVICE_PASSES_H
#define RYLE_DEVICE_PASSES_H

#include <ryle/device.h>

typedef struct cuda_module cuda_passes;

/* Compiles the embedded file `path`, or takes it from the cache. */
RYLE_API ryle_status ryle_passes_load(ryle_device *device, const char *path, cuda_passes **passes);
RYLE_API void ryle_passes_free(cuda_passes *passes);

RYLE_API ryle_status ryle_passes_launch(cuda_passes *passes, const char *kernel, ryle_stream stream,
                                        int64_t items, const void *call);

#endif
