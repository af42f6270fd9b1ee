/* Building and launching OpenCL kernels. */
#ifndef RYLE_DEVICE_OPENCL_H
#define RYLE_DEVICE_OPENCL_H

#include "device/device.h"
#include "device/kernel_source.h"

typedef struct {
  int64_t group_items; /* the most in a work-group */
  bool has_double, is_cpu;
} opencl_limits;

opencl_limits opencl_limits_of(const ryle_device *device);

typedef struct {
  ryle_device *device;
  void *handle;
} opencl_program;

typedef struct {
  ryle_device *device;
  void *handle;
  int items; /* in a work-group */
} opencl_kernel;

/* Builds the embedded file `path`, or takes it from the cache. Free the program even if this
 * fails. */
ryle_status opencl_program_load(ryle_device *device, const char *path,
                                const kernel_constants *constants, opencl_program *program);
ryle_status opencl_kernel_find(const opencl_program *program, const char *name, int items,
                               opencl_kernel *kernel);

/* Both accept a zeroed struct. */
void opencl_program_free(opencl_program *program);
void opencl_kernel_free(opencl_kernel *kernel);

/* Device memory that must lie within one buffer. The name is for messages. */
typedef struct {
  const char *name;
  const void *address;
  int64_t bytes;
} opencl_span;

enum { OPENCL_MOST_SPANS = 16 };

/* A kernel's parameters: for each span a buffer, which is null if the address is, and the offset
 * into it as a `long`; then each integer as a `long`. */
typedef struct {
  const opencl_span *spans;
  int span_count;
  const int64_t *integers;
  int integer_count;
} opencl_arguments;

/* Enqueues a one-dimensional range of work-groups. */
ryle_status opencl_launch(const opencl_kernel *kernel, ryle_stream stream, int64_t groups,
                          const opencl_arguments *arguments);

#endif
