#include "device/cufft.h"

#include "core/error.h"
#include "core/integers.h"
#include "device/cuda_driver.h"
#include "device/library.h"

#include <pthread.h>
#include <stdlib.h>

enum {
  CUFFT_ALLOC_FAILED = 2,
  CUFFT_C2C = 0x29,
  CUFFT_R2C = 0x2a,
  CUFFT_FORWARD = -1,
  CUFFT_INVERSE = 1
};

struct cufft_plan {
  ryle_device *device;
  int handle;
  bool real;
};

static struct {
  bool loaded;
  int (*create)(int *handle);
  int (*make_plan)(int handle, int length, int type, int rows, size_t *work_bytes);
  int (*destroy)(int handle);
  int (*set_stream)(int handle, void *stream);
  int (*complex_to_complex)(int handle, void *from, void *to, int direction);
  int (*real_to_complex)(int handle, void *from, void *to);
} cufft;

static void load(void) {
  const library_symbol symbols[] = {
      {"cufftCreate", &cufft.create},
      {"cufftMakePlan1d", &cufft.make_plan},
      {"cufftDestroy", &cufft.destroy},
      {"cufftSetStream", &cufft.set_stream},
      {"cufftExecC2C", &cufft.complex_to_complex},
      {"cufftExecR2C", &cufft.real_to_complex},
  };
  int driver = 0;
  cu.version(&driver);
  /* cuFFT 12 belongs to CUDA 13, and needs its driver. */
  void *library = driver >= 13000 ? library_open_cuda("libcufft.so.12") : NULL;
  if (!library) library = library_open_cuda("libcufft.so.11");
  cufft.loaded = library && !library_bind(library, symbols, COUNT_OF(symbols));
}

const char *cufft_lacks(const ryle_device *device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (cuda_is_offline(device)) return NULL;
  pthread_once(&once, load);
  return cufft.loaded ? NULL : "cuFFT (libcufft.so.12 or libcufft.so.11)";
}

static ryle_status leave_with(ryle_device *device, int result, const char *doing) {
  cuda_leave(device);
  if (result == CUFFT_ALLOC_FAILED)
    return FAIL(RYLE_NO_MEMORY, "out of memory on %s, while %s", device->name, doing);
  return result ? FAIL(RYLE_DEVICE_FAILED, "cuFFT gave error %d while %s", result, doing) : RYLE_OK;
}

ryle_status cufft_create(ryle_device *device, int length, bool real, int64_t rows,
                         cufft_plan **plan, int64_t *work_bytes) {
  *plan = NULL;
  if (cuda_is_offline(device)) return RYLE_OK;
  int handle = 0;
  size_t bytes = 0;
  TRY(cuda_enter(device));
  int result = cufft.create(&handle);
  if (!result) {
    result = cufft.make_plan(handle, length, real ? CUFFT_R2C : CUFFT_C2C, (int)rows, &bytes);
    if (!result) *plan = malloc(sizeof **plan);
    if (!*plan) cufft.destroy(handle);
  }
  if (*plan) **plan = (cufft_plan){device, handle, real};
  *work_bytes = (int64_t)bytes;
  TRY(leave_with(device, result, "planning a transform"));
  return *plan ? RYLE_OK : OUT_OF_MEMORY();
}

void cufft_destroy(cufft_plan *plan) {
  if (plan && !cuda_enter(plan->device)) {
    cufft.destroy(plan->handle);
    cuda_leave(plan->device);
  }
  free(plan);
}

ryle_status cufft_forward(const cufft_plan *plan, ryle_stream stream, void *rows, void *bins) {
  TRY(cuda_enter(plan->device));
  int result = cufft.set_stream(plan->handle, stream);
  if (!result)
    result = plan->real ? cufft.real_to_complex(plan->handle, rows, bins)
                        : cufft.complex_to_complex(plan->handle, rows, bins, CUFFT_FORWARD);
  return leave_with(plan->device, result, "transforming");
}

ryle_status cufft_inverse(const cufft_plan *plan, ryle_stream stream, void *rows) {
  TRY(cuda_enter(plan->device));
  int result = cufft.set_stream(plan->handle, stream);
  if (!result) result = cufft.complex_to_complex(plan->handle, rows, rows, CUFFT_INVERSE);
  return leave_with(plan->device, result, "transforming");
}
