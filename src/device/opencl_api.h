/* The part of OpenCL 1.2 that Ryle calls. It is declared here, so that building needs no header. */
#ifndef RYLE_DEVICE_OPENCL_API_H
#define RYLE_DEVICE_OPENCL_API_H

#include <ryle/status.h>

typedef struct opencl_platform *cl_platform_id;
typedef struct opencl_device_id *cl_device_id;
typedef struct opencl_context *cl_context;
typedef struct opencl_queue *cl_command_queue;
typedef struct opencl_buffer *cl_mem;
typedef struct opencl_program_id *cl_program;
typedef struct opencl_kernel_id *cl_kernel;
typedef struct opencl_event *cl_event;

enum {
  CL_SUCCESS = 0,
  CL_DEVICE_NOT_FOUND = -1,
  CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
  CL_OUT_OF_RESOURCES = -5,
  CL_OUT_OF_HOST_MEMORY = -6,
  CL_PROFILING_INFO_NOT_AVAILABLE = -7,
  CL_INVALID_DEVICE = -33,
  CL_INVALID_CONTEXT = -34,
  CL_INVALID_COMMAND_QUEUE = -36,
  CL_INVALID_MEM_OBJECT = -38,
  CL_INVALID_BUFFER_SIZE = -61,
  CL_PLATFORM_NOT_FOUND_KHR = -1001,

  CL_DEVICE_TYPE_CPU = 2,
  CL_DEVICE_TYPE_GPU = 4,
  CL_DEVICE_TYPE_ACCELERATOR = 8,
  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
  CL_QUEUE_PROFILING_ENABLE = 2,
  CL_MEM_READ_WRITE = 1,
  CL_MEM_ALLOC_HOST_PTR = 16,
  CL_MAP_READ = 1,
  CL_MAP_WRITE = 2,
  CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 2,

  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
  CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
  CL_DEVICE_GLOBAL_MEM_SIZE = 0x101f,
  CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
  CL_DEVICE_NAME = 0x102b,
  CL_DRIVER_VERSION = 0x102d,
  CL_DEVICE_VERSION = 0x102f,
  CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
  CL_CONTEXT_DEVICES = 0x1081,
  CL_QUEUE_DEVICE = 0x1091,
  CL_QUEUE_PROPERTIES = 0x1093,
  CL_MEM_SIZE = 0x1102,
  CL_MEM_CONTEXT = 0x1106,
  CL_PROGRAM_DEVICES = 0x1163,
  CL_PROGRAM_BINARY_SIZES = 0x1165,
  CL_PROGRAM_BINARIES = 0x1166,
  CL_PROGRAM_BUILD_LOG = 0x1183,
  CL_PROFILING_COMMAND_END = 0x1283,
  CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
  CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
};

/* The last three parameters of every command: the events to wait for, and its own. */
#define CL_EVENTS uint32_t, const cl_event *, cl_event *
/* Those of every query: the key, the room, the value and its size. */
#define CL_QUERY uint32_t, size_t, void *, size_t *

#define OPENCL_FUNCTIONS(X)                                                                        \
  X(int, GetPlatformIDs, uint32_t, cl_platform_id *, uint32_t *)                                   \
  X(int, GetDeviceIDs, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *)             \
  X(int, GetDeviceInfo, cl_device_id, CL_QUERY)                                                    \
  X(cl_context, CreateContext, const intptr_t *, uint32_t, const cl_device_id *, void *, void *,   \
    int *)                                                                                         \
  X(int, GetContextInfo, cl_context, CL_QUERY)                                                     \
  X(int, RetainContext, cl_context)                                                                \
  X(int, ReleaseContext, cl_context)                                                               \
  X(cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, uint64_t, int *)               \
  X(int, GetCommandQueueInfo, cl_command_queue, CL_QUERY)                                          \
  X(int, ReleaseCommandQueue, cl_command_queue)                                                    \
  X(int, Flush, cl_command_queue)                                                                  \
  X(int, Finish, cl_command_queue)                                                                 \
  X(cl_mem, CreateBuffer, cl_context, uint64_t, size_t, void *, int *)                             \
  X(int, GetMemObjectInfo, cl_mem, CL_QUERY)                                                       \
  X(int, RetainMemObject, cl_mem)                                                                  \
  X(int, ReleaseMemObject, cl_mem)                                                                 \
  X(int, EnqueueMigrateMemObjects, cl_command_queue, uint32_t, const cl_mem *, uint64_t,           \
    CL_EVENTS)                                                                                     \
  X(void *, EnqueueMapBuffer, cl_command_queue, cl_mem, uint32_t, uint64_t, size_t, size_t,        \
    CL_EVENTS, int *)                                                                              \
  X(int, EnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, CL_EVENTS)                       \
  X(int, EnqueueWriteBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, const void *,     \
    CL_EVENTS)                                                                                     \
  X(int, EnqueueReadBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *, CL_EVENTS) \
  X(int, EnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, CL_EVENTS)   \
  X(int, EnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t,        \
    CL_EVENTS)                                                                                     \
  X(int, EnqueueMarkerWithWaitList, cl_command_queue, CL_EVENTS)                                   \
  X(int, EnqueueBarrierWithWaitList, cl_command_queue, CL_EVENTS)                                  \
  X(int, WaitForEvents, uint32_t, const cl_event *)                                                \
  X(int, GetEventProfilingInfo, cl_event, CL_QUERY)                                                \
  X(int, RetainEvent, cl_event)                                                                    \
  X(int, ReleaseEvent, cl_event)                                                                   \
  X(cl_program, CreateProgramWithSource, cl_context, uint32_t, const char **, const size_t *,      \
    int *)                                                                                         \
  X(cl_program, CreateProgramWithBinary, cl_context, uint32_t, const cl_device_id *,               \
    const size_t *, const void **, int *, int *)                                                   \
  X(int, BuildProgram, cl_program, uint32_t, const cl_device_id *, const char *, void *, void *)   \
  X(int, GetProgramInfo, cl_program, CL_QUERY)                                                     \
  X(int, GetProgramBuildInfo, cl_program, cl_device_id, CL_QUERY)                                  \
  X(int, ReleaseProgram, cl_program)                                                               \
  X(cl_kernel, CreateKernel, cl_program, const char *, int *)                                      \
  X(int, SetKernelArg, cl_kernel, uint32_t, size_t, const void *)                                  \
  X(int, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, uint32_t, const size_t *,              \
    const size_t *, const size_t *, CL_EVENTS)                                                     \
  X(int, ReleaseKernel, cl_kernel)

#define OPENCL_MEMBER(result, name, ...) result (*(name))(__VA_ARGS__);
typedef struct {
  OPENCL_FUNCTIONS(OPENCL_MEMBER)
} opencl_api;

/* Valid once opencl_load has succeeded: cl.Finish is clFinish. */
extern opencl_api cl;

/* RYLE_UNSUPPORTED if the machine has no OpenCL library. */
ryle_status opencl_load(void);

/* Turns OpenCL's result into a status and a message; `action` completes "OpenCL could not ...". */
ryle_status opencl_check(int result, const char *action);

#endif
