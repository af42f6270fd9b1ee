/* Pinning host memory that someone else allocated, such as a network driver. */
#include "core/arguments.h"
#include "device/cuda_driver.h"

enum { CU_HOST_REGISTER_PORTABLE = 1, CU_HOST_REGISTER_DEVICE_MAP = 2 };

static bool needs_pinning(const ryle_device *device) {
  return device->kind == RYLE_CUDA && !cuda_is_offline(device);
}

ryle_status ryle_pin(ryle_device *device, void *memory, int64_t bytes) {
  TRY(check_given("device", device));
  TRY(check_given("memory", memory));
  TRY(check_range("bytes", bytes, 1, INT64_MAX));
  if (device->kind == RYLE_OPENCL) return FAIL(RYLE_UNSUPPORTED, "OpenCL cannot pin memory");
  if (!needs_pinning(device)) return RYLE_OK;
  unsigned flags = CU_HOST_REGISTER_PORTABLE | CU_HOST_REGISTER_DEVICE_MAP;
  TRY(CUDA_CALL(device, "pinning memory", cu.host_register(memory, (size_t)bytes, flags)));
  void *mapped = NULL;
  ryle_status status = CUDA_CALL(device, "mapping memory", cu.host_address(&mapped, memory, 0));
  if (status == RYLE_OK && mapped != memory)
    status =
        FAIL(RYLE_UNSUPPORTED, "%s cannot read pinned memory at its own address", device->name);
  if (status) ryle_unpin(device, memory);
  return status;
}

void ryle_unpin(ryle_device *device, void *memory) {
  if (!memory || !needs_pinning(device) || cuda_enter(device)) return;
  cu.host_unregister(memory);
  cuda_leave(device);
}
