/* What a back end provides. The public functions check their arguments before they call it. */
#ifndef RYLE_DEVICE_DEVICE_H
#define RYLE_DEVICE_DEVICE_H

#include <ryle/device.h>

typedef enum { MEMORY_DEVICE, MEMORY_HOST } memory_place;
typedef enum { COPY_UPLOAD, COPY_DOWNLOAD, COPY_WITHIN } copy_direction;

typedef struct {
  void (*close)(ryle_device *device); /* frees the device too */
  ryle_status (*alloc)(ryle_device *device, memory_place place, int64_t bytes, void **memory);
  void (*free)(ryle_device *device, memory_place place, void *memory);
  ryle_status (*copy)(ryle_device *device, ryle_stream stream, copy_direction direction, void *to,
                      const void *from, int64_t bytes);
  ryle_status (*fill)(ryle_device *device, ryle_stream stream, void *to, uint8_t value,
                      int64_t bytes);
  ryle_status (*stream_create)(ryle_device *device, ryle_stream *stream);
  void (*stream_destroy)(ryle_device *device, ryle_stream stream);
  ryle_status (*stream_finish)(ryle_device *device, ryle_stream stream);
  ryle_status (*stream_await)(ryle_device *device, ryle_stream stream, ryle_event *event);
  ryle_status (*event_create)(ryle_device *device, ryle_event **event);
  void (*event_destroy)(ryle_device *device, ryle_event *event);
  ryle_status (*event_record)(ryle_device *device, ryle_stream stream, ryle_event *event);
  ryle_status (*event_finish)(ryle_device *device, ryle_event *event);
  ryle_status (*event_seconds)(ryle_device *device, ryle_event *start, ryle_event *stop,
                               double *seconds);
  ryle_status (*energy)(ryle_device *device, double *joules); /* optional */
} device_functions;

/* A back end's own device struct starts with this one. */
struct ryle_device {
  const device_functions *functions;
  ryle_device_kind kind;
  int architecture;
  int64_t memory_bytes, compute_units;
  int64_t shared_bytes; /* the most shared or local memory that a thread block can have */
  char name[32], model[256], software[256];
};

/* Stores the address of `count` items of device memory at `pointer`, and adds their bytes to
 * `held_bytes`. They start as zeros. */
ryle_status allocate_zeros(ryle_device *device, int64_t count, size_t size, void *pointer,
                           int64_t *held_bytes);

/* The same, but they start as `items`, which the caller may free once it returns. */
ryle_status allocate_copy(ryle_device *device, const void *items, int64_t count, size_t size,
                          void *pointer, int64_t *held_bytes);

ryle_status cpu_open(ryle_device **device);

ryle_status cuda_count(int *count);
ryle_status cuda_open(int index, ryle_device **device);
ryle_status cuda_open_offline(int architecture, ryle_device **device);

ryle_status opencl_count(int *count);
ryle_status opencl_open(int index, ryle_device **device);

#endif
