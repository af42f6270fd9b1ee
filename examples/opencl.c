/* Correlating on the caller's OpenCL queue and buffer. One cl_mem holds the samples and, at an
 * offset, the visibilities. */
#include "example.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(void) {
  cl_platform_id platform;
  cl_device_id id;
  cl_int result;
  CHECK_API(clGetPlatformIDs(1, &platform, NULL));
  CHECK_API(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
  cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, &result);
  CHECK_API(result);
  cl_command_queue queue = clCreateCommandQueue(context, id, 0, &result);
  CHECK_API(result);
  const size_t offset = sizeof samples; /* a multiple of 16 bytes */
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_READ_WRITE, offset + sizeof visibilities, NULL, &result);
  CHECK_API(result);

  ryle_device *device;
  ryle_correlator *correlator;
  void *address;
  check(ryle_device_from_opencl(context, id, &device));
  check(ryle_correlator_create(device, &config, &correlator));
  check(ryle_opencl_address(device, buffer, &address));

  make_samples();
  ryle_correlator_args args = {
      .size = sizeof args, .samples = address, .visibilities = (char *)address + offset};
  CHECK_API(
      clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof samples, samples, 0, NULL, NULL));
  check(ryle_correlator_run(correlator, queue, &args));
  CHECK_API(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, sizeof visibilities, visibilities,
                                0, NULL, NULL));

  ryle_free(device, address);
  ryle_correlator_destroy(correlator);
  ryle_device_close(device);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return check_visibilities(1);
}
