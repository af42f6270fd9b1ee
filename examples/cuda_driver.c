/* Correlating in the caller's context, with the CUDA driver API's memory and stream. */
#include "example.h"

#include <cuda.h>

static void *pointer(CUdeviceptr address) {
  return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

int main(void) {
  CUdevice gpu;
  CUcontext context;
  CHECK_API(cuInit(0));
  CHECK_API(cuDeviceGet(&gpu, 0));
#if CUDA_VERSION >= 13000
  CHECK_API(cuCtxCreate(&context, NULL, 0, gpu));
#else
  CHECK_API(cuCtxCreate(&context, 0, gpu));
#endif

  ryle_device *device;
  ryle_correlator *correlator;
  check(ryle_device_from_cuda(context, &device));
  check(ryle_correlator_create(device, &config, &correlator));

  CUstream stream;
  CUdeviceptr in, out;
  CHECK_API(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK_API(cuMemAlloc(&in, sizeof samples));
  CHECK_API(cuMemAlloc(&out, sizeof visibilities));

  make_samples();
  ryle_correlator_args args = {
      .size = sizeof args, .samples = pointer(in), .visibilities = pointer(out)};
  CHECK_API(cuMemcpyHtoDAsync(in, samples, sizeof samples, stream));
  check(ryle_correlator_run(correlator, stream, &args));
  CHECK_API(cuMemcpyDtoHAsync(visibilities, out, sizeof visibilities, stream));
  CHECK_API(cuStreamSynchronize(stream));

  ryle_correlator_destroy(correlator);
  ryle_device_close(device);
  cuCtxDestroy(context); /* with its memory and stream */
  return check_visibilities(1);
}
