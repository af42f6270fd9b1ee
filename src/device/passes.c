#include "device/passes.h"

#include "core/error.h"
#include "device/cuda.h"

enum { THREADS = 128 };

ryle_status ryle_passes_load(ryle_device *device, const char *path, cuda_passes **passes) {
  return cuda_module_load(device, path, &(kernel_constants){0}, NULL, passes);
}

void ryle_passes_free(cuda_passes *passes) { cuda_module_free(passes); }

ryle_status ryle_passes_launch(cuda_passes *passes, const char *kernel, ryle_stream stream,
                               int64_t items, const void *call) {
  cuda_kernel found;
  TRY(cuda_kernel_find(passes, kernel, THREADS, 0, &found));
  return cuda_launch_threads(&found, stream, items, call);
}
