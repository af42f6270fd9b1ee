/* The part of the CUDA driver API that Ryle uses, declared here so that no toolkit is needed. */
#ifndef RYLE_DEVICE_CUDA_DRIVER_H
#define RYLE_DEVICE_CUDA_DRIVER_H

#include "device/cuda.h"
#include "device/nvrtc.h"

enum {
  CU_OUT_OF_MEMORY = 2,
  CU_STUB_LIBRARY = 34,
  CU_NO_DEVICE = 100,
  CU_DEVICE_MULTIPROCESSORS = 16,
  CU_DEVICE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_CAPABILITY_MINOR = 76,
  CU_DEVICE_SHARED_BYTES_OPTIN = 97,
  CU_FUNCTION_DYNAMIC_SHARED_BYTES = 8,
  CU_STREAM_NON_BLOCKING = 1,
};

/* Each returns a CUresult. Handles and device addresses are all pointer-sized. */
typedef struct {
  int (*init)(unsigned flags);
  int (*version)(int *version);
  int (*error_string)(int result, const char **text);
  int (*device_count)(int *count);
  int (*device_get)(int *device, int index);
  int (*device_name)(char *name, int length, int device);
  int (*device_bus_id)(char *id, int length, int device);
  int (*device_memory)(size_t *bytes, int device);
  int (*device_attribute)(int *value, int attribute, int device);
  int (*primary_retain)(void **context, int device);
  int (*primary_release)(int device);
  int (*context_current)(void **context);
  int (*context_device)(int *device);
  int (*context_push)(void *context);
  int (*context_pop)(void **context);
  int (*alloc)(void **memory, size_t bytes);
  int (*free)(void *memory);
  int (*alloc_host)(void **memory, size_t bytes);
  int (*free_host)(void *memory);
  int (*host_register)(void *memory, size_t bytes, unsigned flags);
  int (*host_unregister)(void *memory);
  int (*host_address)(void **address, void *memory, unsigned flags);
  int (*copy)(void *to, const void *from, size_t bytes, void *stream);
  int (*fill)(void *to, unsigned char value, size_t bytes, void *stream);
  int (*stream_create)(void **stream, unsigned flags);
  int (*stream_destroy)(void *stream);
  int (*stream_finish)(void *stream);
  int (*stream_await)(void *stream, ryle_event *event, unsigned flags);
  int (*event_create)(ryle_event **event, unsigned flags);
  int (*event_destroy)(ryle_event *event);
  int (*event_record)(ryle_event *event, void *stream);
  int (*event_finish)(ryle_event *event);
  int (*event_milliseconds)(float *time, ryle_event *start, ryle_event *stop);
  int (*module_load)(void **module, const void *image);
  int (*module_unload)(void *module);
  int (*module_function)(void **function, void *module, const char *name);
  int (*function_set)(void *function, int attribute, int value);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                const void **arguments, void **extra);
  /* NULL in drivers older than Hopper. */
  int (*tensor_map)(void *map, int type, uint32_t rank, const void *address, const int64_t *sizes,
                    const int64_t *strides, const int *box, const int *steps, int interleave,
                    int swizzle, int l2_promotion, int fill);
} cuda_driver;

extern cuda_driver cu;

typedef struct {
  ryle_device base;
  void *context; /* NULL if offline */
  int ordinal;
  bool retains_primary;
  const nvrtc_compiler *compiler;
} cuda_device;

/* Opens and starts the driver, once. RYLE_UNSUPPORTED means no driver or no GPU. */
ryle_status cuda_driver_load(void);

/* Turns a CUresult into a status, with a message that says what was being done. */
ryle_status cuda_check(int result, const char *doing);

/* Leaves the context, then checks: CUDA_CALL(device, "copying", cu.copy(...)). */
ryle_status cuda_leave_with(ryle_device *device, int result, const char *doing);
#define CUDA_CALL(device, doing, call)                                                             \
  (cuda_enter(device) ? RYLE_DEVICE_FAILED : cuda_leave_with(device, call, doing))

ryle_status cuda_energy(ryle_device *device, double *joules);

#endif
