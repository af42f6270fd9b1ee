#include "core/error.h"
#include "device/device.h"

ryle_status opencl_count(int *count) {
  *count = 0;
  return RYLE_OK;
}

ryle_status opencl_open(int index, ryle_device **device) {
  return FAIL(RYLE_UNSUPPORTED, "this build has no OpenCL back end");
}
