#include "device/opencl_api.h"

#include "core/error.h"
#include "core/integers.h"
#include "device/library.h"
#include "device/process.h"

#include <pthread.h>

opencl_api cl;

static bool installed;
static const char *missing_symbol;

#define OPENCL_SYMBOL(result, name, ...) {"cl" #name, (void *)&cl.name},

static void load(void) {
  static const char *const files[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};
  static const library_symbol symbols[] = {OPENCL_FUNCTIONS(OPENCL_SYMBOL)};
  void *library = library_open(files);
  installed = library;
  if (library) missing_symbol = library_bind(library, symbols, COUNT_OF(symbols));
  if (library) note_driver_started(RYLE_OPENCL);
}

ryle_status opencl_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!installed)
    return FAIL(RYLE_UNSUPPORTED, "OpenCL is not installed: libOpenCL.so.1 was not found");
  if (missing_symbol)
    return FAIL(RYLE_DEVICE_FAILED, "libOpenCL lacks %s; OpenCL 1.2 is needed", missing_symbol);
  return check_not_forked(RYLE_OPENCL);
}

ryle_status opencl_check(int result, const char *action) {
  static const struct {
    int result;
    ryle_status status;
    const char *reason;
  } known[] = {
      {CL_MEM_OBJECT_ALLOCATION_FAILURE, RYLE_NO_MEMORY, "the device is out of memory"},
      {CL_OUT_OF_HOST_MEMORY, RYLE_NO_MEMORY, "the host is out of memory"},
      {CL_OUT_OF_RESOURCES, RYLE_DEVICE_FAILED, "the device is out of resources"},
      {CL_PROFILING_INFO_NOT_AVAILABLE, RYLE_UNSUPPORTED,
       "the queue was made without CL_QUEUE_PROFILING_ENABLE"},
      {CL_INVALID_DEVICE, RYLE_INVALID, "the cl_device_id is not one of the context's"},
      {CL_INVALID_CONTEXT, RYLE_INVALID, "the cl_context is not valid, or not the device's"},
      {CL_INVALID_COMMAND_QUEUE, RYLE_INVALID, "the cl_command_queue is not valid"},
      {CL_INVALID_MEM_OBJECT, RYLE_INVALID, "the cl_mem is not valid"},
  };
  if (result == CL_SUCCESS) return RYLE_OK;
  for (int i = 0; i < COUNT_OF(known); i++)
    if (known[i].result == result)
      return FAIL(known[i].status, "OpenCL could not %s: %s", action, known[i].reason);
  return FAIL(RYLE_DEVICE_FAILED, "OpenCL could not %s: error %d", action, result);
}
