#include "device/cuda_driver.h"

#include "core/error.h"
#include "core/integers.h"
#include "device/library.h"
#include "device/process.h"

#include <pthread.h>

cuda_driver cu;

static const library_symbol symbols[] = {
    {"cuInit", &cu.init},
    {"cuDriverGetVersion", &cu.version},
    {"cuGetErrorString", &cu.error_string},
    {"cuDeviceGetCount", &cu.device_count},
    {"cuDeviceGet", &cu.device_get},
    {"cuDeviceGetName", &cu.device_name},
    {"cuDeviceGetPCIBusId", &cu.device_bus_id},
    {"cuDeviceTotalMem_v2", &cu.device_memory},
    {"cuDeviceGetAttribute", &cu.device_attribute},
    {"cuDevicePrimaryCtxRetain", &cu.primary_retain},
    {"cuDevicePrimaryCtxRelease_v2", &cu.primary_release},
    {"cuCtxGetCurrent", &cu.context_current},
    {"cuCtxGetDevice", &cu.context_device},
    {"cuCtxPushCurrent_v2", &cu.context_push},
    {"cuCtxPopCurrent_v2", &cu.context_pop},
    {"cuMemAlloc_v2", &cu.alloc},
    {"cuMemFree_v2", &cu.free},
    {"cuMemAllocHost_v2", &cu.alloc_host},
    {"cuMemFreeHost", &cu.free_host},
    {"cuMemHostRegister_v2", &cu.host_register},
    {"cuMemHostUnregister", &cu.host_unregister},
    {"cuMemHostGetDevicePointer_v2", &cu.host_address},
    {"cuMemcpyAsync", &cu.copy},
    {"cuMemsetD8Async", &cu.fill},
    {"cuStreamCreate", &cu.stream_create},
    {"cuStreamDestroy_v2", &cu.stream_destroy},
    {"cuStreamSynchronize", &cu.stream_finish},
    {"cuStreamWaitEvent", &cu.stream_await},
    {"cuEventCreate", &cu.event_create},
    {"cuEventDestroy_v2", &cu.event_destroy},
    {"cuEventRecord", &cu.event_record},
    {"cuEventSynchronize", &cu.event_finish},
    {"cuEventElapsedTime", &cu.event_milliseconds},
    {"cuModuleLoadData", &cu.module_load},
    {"cuModuleUnload", &cu.module_unload},
    {"cuModuleGetFunction", &cu.module_function},
    {"cuFuncSetAttribute", &cu.function_set},
    {"cuLaunchKernel", &cu.launch},
};

static bool installed;
static const char *missing_symbol;
static int start_result;

static void load(void) {
  void *library = library_open((const char *[]){"libcuda.so.1", NULL});
  if (!library) return;
  installed = true;
  missing_symbol = library_bind(library, symbols, COUNT_OF(symbols));
  library_bind(library, &(library_symbol){"cuTensorMapEncodeTiled", &cu.tensor_map}, 1);
  if (!missing_symbol) start_result = cu.init(0);
  if (!missing_symbol && !start_result) note_driver_started(RYLE_CUDA);
}

ryle_status cuda_driver_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!installed || start_result == CU_STUB_LIBRARY)
    return FAIL(RYLE_UNSUPPORTED, "there is no CUDA device: NVIDIA's driver is not installed");
  if (missing_symbol)
    return FAIL(RYLE_DEVICE_FAILED, "NVIDIA's driver is too old: it lacks %s", missing_symbol);
  if (start_result == CU_NO_DEVICE) return FAIL(RYLE_UNSUPPORTED, "there is no CUDA device");
  TRY(check_not_forked(RYLE_CUDA));
  return cuda_check(start_result, "starting the driver");
}

ryle_status cuda_check(int result, const char *doing) {
  if (!result) return RYLE_OK;
  const char *text = NULL;
  cu.error_string(result, &text);
  return FAIL(result == CU_OUT_OF_MEMORY ? RYLE_NO_MEMORY : RYLE_DEVICE_FAILED,
              "CUDA failed while %s: %s (%d)", doing, text ? text : "unknown error", result);
}

bool cuda_is_offline(const ryle_device *device) { return !((const cuda_device *)device)->context; }

ryle_status cuda_enter(ryle_device *device) {
  if (cuda_is_offline(device))
    return FAIL(RYLE_UNSUPPORTED, "%s only compiles kernels; it cannot run them", device->name);
  TRY(check_not_forked(RYLE_CUDA));
  return cuda_check(cu.context_push(((cuda_device *)device)->context), "entering the context");
}

void cuda_leave(ryle_device *device) {
  void *context;
  cu.context_pop(&context);
}

ryle_status cuda_leave_with(ryle_device *device, int result, const char *doing) {
  cuda_leave(device);
  return cuda_check(result, doing);
}
