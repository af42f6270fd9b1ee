/* Loading and launching CUDA kernels. */
#include "core/error.h"
#include "core/integers.h"
#include "device/cuda_driver.h"

#include <stdlib.h>

struct cuda_module {
  ryle_device *device;
  void *handle; /* NULL if offline */
};

ryle_status cuda_module_load(ryle_device *device, const char *path,
                             const kernel_constants *constants, const char *user_source,
                             cuda_module **module) {
  void *cubin, *handle = NULL;
  *module = NULL;
  TRY(nvrtc_compile(((cuda_device *)device)->compiler, device->architecture, path, constants,
                    user_source, &cubin));
  cuda_module *loaded = malloc(sizeof *loaded);
  ryle_status status = loaded ? RYLE_OK : OUT_OF_MEMORY();
  if (!status && !cuda_is_offline(device))
    status = CUDA_CALL(device, "loading a kernel", cu.module_load(&handle, cubin));
  free(cubin);
  if (status) {
    free(loaded);
    return status;
  }
  *loaded = (cuda_module){device, handle};
  *module = loaded;
  return RYLE_OK;
}

void cuda_module_free(cuda_module *module) {
  if (module && module->handle && !cu.context_push(((cuda_device *)module->device)->context)) {
    cu.module_unload(module->handle);
    cuda_leave(module->device);
  }
  free(module);
}

ryle_status cuda_kernel_find(cuda_module *module, const char *name, int threads, int shared_bytes,
                             cuda_kernel *kernel) {
  ryle_device *device = module->device;
  *kernel = (cuda_kernel){.device = device, .threads = threads, .shared_bytes = shared_bytes};
  if (shared_bytes > device->shared_bytes)
    return FAIL(RYLE_UNSUPPORTED, "kernel %s needs %d bytes of shared memory, more than %s has",
                name, shared_bytes, device->name);
  if (!module->handle) return RYLE_OK;
  TRY(CUDA_CALL(device, "finding a kernel",
                cu.module_function(&kernel->function, module->handle, name)));
  return CUDA_CALL(
      device, "reserving shared memory",
      cu.function_set(kernel->function, CU_FUNCTION_DYNAMIC_SHARED_BYTES, shared_bytes));
}

ryle_status cuda_launch(const cuda_kernel *kernel, ryle_stream stream, cuda_grid grid,
                        const void *argument) {
  if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX)
    return FAIL(RYLE_UNSUPPORTED, "the problem needs more thread blocks than CUDA can launch");
  return CUDA_CALL(kernel->device, "launching a kernel",
                   cu.launch(kernel->function, (unsigned)max64(grid.x, 1),
                             (unsigned)max64(grid.y, 1), (unsigned)max64(grid.z, 1),
                             (unsigned)kernel->threads, 1, 1, (unsigned)kernel->shared_bytes,
                             stream, &argument, NULL));
}

ryle_status cuda_launch_threads(const cuda_kernel *kernel, ryle_stream stream, int64_t threads,
                                const void *argument) {
  if (threads <= 0) return RYLE_OK;
  cuda_grid grid = {.x = divide_up(threads, kernel->threads)};
  return cuda_launch(kernel, stream, grid, argument);
}

ryle_status cuda_tensor_map(ryle_device *device, const cuda_tensor *tensor, void *map) {
  enum { BYTES = 0, NOT_INTERLEAVED = 0, PROMOTE_TO_128_BYTES = 2, FILL_WITH_ZEROS = 0 };
  static const int steps[] = {1, 1, 1, 1};
  int swizzle = tensor->swizzle_bytes == 128 ? 3 : tensor->swizzle_bytes / 32;
  return CUDA_CALL(device, "describing a tensor",
                   cu.tensor_map(map, BYTES, 4, tensor->address, tensor->sizes, tensor->strides,
                                 tensor->box, steps, NOT_INTERLEAVED, swizzle, PROMOTE_TO_128_BYTES,
                                 FILL_WITH_ZEROS));
}
