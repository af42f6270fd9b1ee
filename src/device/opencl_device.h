/* What the files of the OpenCL back end share. Blocks include device/opencl.h instead. */
#ifndef RYLE_DEVICE_OPENCL_DEVICE_H
#define RYLE_DEVICE_OPENCL_DEVICE_H

#include "device/opencl.h"
#include "device/opencl_api.h"

#include <pthread.h>

typedef struct opencl_region opencl_region;

typedef struct {
  ryle_device base;
  cl_context context;
  cl_device_id id;
  cl_command_queue default_queue;
  opencl_limits limits;
  int64_t largest_buffer;
  pthread_mutex_t lock; /* guards the regions, each event's marker and each kernel's arguments */
  opencl_region *regions;
} opencl_device;

static inline opencl_device *as_opencl(ryle_device *device) { return (opencl_device *)device; }

/* The queue that a stream stands for, once it is known to suit the device. */
ryle_status opencl_queue(opencl_device *device, ryle_stream stream, cl_command_queue *queue);

typedef struct {
  cl_mem buffer;
  size_t offset;
} opencl_location;

/* Finds the buffer that holds all of a span. */
ryle_status opencl_locate(opencl_device *device, opencl_span span, opencl_location *location);

/* Members of device_functions. */
ryle_status opencl_alloc(ryle_device *device, memory_place place, int64_t bytes, void **memory);
void opencl_free(ryle_device *device, memory_place place, void *memory);
ryle_status opencl_copy(ryle_device *device, ryle_stream stream, copy_direction direction, void *to,
                        const void *from, int64_t bytes);
ryle_status opencl_fill(ryle_device *device, ryle_stream stream, void *to, uint8_t value,
                        int64_t bytes);
ryle_status opencl_stream_create(ryle_device *device, ryle_stream *stream);
void opencl_stream_destroy(ryle_device *device, ryle_stream stream);
ryle_status opencl_stream_finish(ryle_device *device, ryle_stream stream);
ryle_status opencl_stream_await(ryle_device *device, ryle_stream stream, ryle_event *event);
ryle_status opencl_event_create(ryle_device *device, ryle_event **event);
void opencl_event_destroy(ryle_device *device, ryle_event *event);
ryle_status opencl_event_record(ryle_device *device, ryle_stream stream, ryle_event *event);
ryle_status opencl_event_finish(ryle_device *device, ryle_event *event);
ryle_status opencl_event_seconds(ryle_device *device, ryle_event *start, ryle_event *stop,
                                 double *seconds);

/* Frees whatever the caller has not. */
void opencl_free_all(opencl_device *device);

#endif
