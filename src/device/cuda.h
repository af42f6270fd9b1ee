/* Compiling and launching CUDA kernels. Each function makes the device's context current for the
 * length of the call. */
#ifndef RYLE_DEVICE_CUDA_H
#define RYLE_DEVICE_CUDA_H

#include "device/device.h"
#include "device/kernel_source.h"

typedef struct cuda_module cuda_module;

typedef struct {
  ryle_device *device;
  void *function;
  int threads, shared_bytes;
} cuda_kernel;

typedef struct {
  int64_t x, y, z; /* 0 counts as 1 */
} cuda_grid;

/* Compiles the embedded file `path`, or takes it from the cache. Kernels can include the optional
 * `user_source` as "user_source.cuh". */
ryle_status cuda_module_load(ryle_device *device, const char *path,
                             const kernel_constants *constants, const char *user_source,
                             cuda_module **module);
void cuda_module_free(cuda_module *module);

/* Finds an extern "C" kernel, and fixes its threads and dynamic shared memory for each block. */
ryle_status cuda_kernel_find(cuda_module *module, const char *name, int threads, int shared_bytes,
                             cuda_kernel *kernel);

/* Kernels take one argument, a struct declared in an *_abi.h file that both sides include. */
ryle_status cuda_launch(const cuda_kernel *kernel, ryle_stream stream, cuda_grid grid,
                        const void *argument);

/* Launches a row of blocks that holds at least so many threads, or nothing if that is 0. */
ryle_status cuda_launch_threads(const cuda_kernel *kernel, ryle_stream stream, int64_t threads,
                                const void *argument);

/* For calls into other CUDA libraries. Leave only after entering succeeded. */
ryle_status cuda_enter(ryle_device *device);
void cuda_leave(ryle_device *device);

/* True for "cuda:sm_80" and the like, where allocating, copying and filling succeed and do
 * nothing, so that a block can be made, and launching fails. */
bool cuda_is_offline(const ryle_device *device);

/* For a variant's `lacks`. */
static inline const char *lacks_hopper(const ryle_device *device) {
  return device->architecture == 90 ? NULL : "a Hopper GPU";
}

static inline const char *lacks_sm80(const ryle_device *device) {
  return device->architecture >= 80 ? NULL : "an Ampere GPU or later";
}

static inline const char *lacks_sm75(const ryle_device *device) {
  return device->architecture >= 75 ? NULL : "a Turing GPU or later";
}

/* A four-dimensional array of bytes as Hopper's copy engine reads it, fastest dimension first. */
typedef struct {
  const void *address;
  int64_t sizes[4];
  int64_t strides[3]; /* of all but the fastest dimension: multiples of 16 bytes */
  int box[4];         /* what one copy moves; parts outside the array arrive as zeros */
  int swizzle_bytes;  /* 0, 32, 64 or 128 */
} cuda_tensor;

/* Writes the 128-byte descriptor of a tensor to `map`, which is aligned to 64 bytes. */
ryle_status cuda_tensor_map(ryle_device *device, const cuda_tensor *tensor, void *map);

#endif
