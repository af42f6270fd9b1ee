/* Pinning host memory that someone else allocated, such as a network driver. */
#include "core/arguments.h"
#include "device/cuda_driver.h"

enum { CU_HOST_REGISTER_PORTABLE = 1, CU_HOST_REGISTER_DEVICE_MAP = 2 };

static bool needs_pinning(const ryle_device *device) {
  return device->kind == RYLE_CUDA && !cuda_is_offline(device);
}

ryle_status ryle_pin_mapped(ryle_device *device, void *memory, int64_t bytes, void **address) {
  TRY(check_given("device", device));
  TRY(check_given("memory", memory));
  TRY(check_given("address", address));
  TRY(check_range("bytes", bytes, 1, INT64_MAX));
  *address = memory;
  if (device->kind == RYLE_OPENCL) return FAIL(RYLE_UNSUPPORTED, "OpenCL cannot pin memory");
  if (!needs_pinning(device)) return RYLE_OK;
  unsigned flags = CU_HOST_REGISTER_PORTABLE | CU_HOST_REGISTER_DEVICE_MAP;
  TRY(CUDA_CALL(device, "pinning memory", cu.host_register(memory, (size_t)bytes, flags)));
  ryle_status status = CUDA_CALL(device, "mapping memory", cu.host_address(address, memory, 0));
  if (status) ryle_unpin(device, memory);
  return status;
}

ryle_status ryle_pin(ryle_device *device, void *memory, int64_t bytes) {
  void *address;
  TRY(ryle_pin_mapped(device, memory, bytes, &address));
  if (address == memory) return RYLE_OK;
  ryle_unpin(device, memory);
  return FAIL(RYLE_UNSUPPORTED, "%s reads pinned memory at another address; use ryle_pin_mapped",
              device->name);
}

void ryle_unpin(ryle_device *device, void *memory) {
  if (!memory || !needs_pinning(device) || cuda_enter(device)) return;
  cu.host_unregister(memory);
  cuda_leave(device);
}
