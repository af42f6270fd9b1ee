/* OpenCL's streams are in-order queues, and its events are markers in them. */
#include "core/error.h"
#include "device/opencl_device.h"

#include <stdlib.h>

struct ryle_event {
  cl_event marker; /* the latest; NULL until it is recorded */
};

ryle_status opencl_queue(opencl_device *device, ryle_stream stream, cl_command_queue *queue) {
  *queue = stream ? stream : device->default_queue;
  if (!stream) return RYLE_OK;
  uint64_t properties;
  void *id;
  TRY(opencl_check(
      cl.GetCommandQueueInfo(stream, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL),
      "query the queue"));
  TRY(opencl_check(cl.GetCommandQueueInfo(stream, CL_QUEUE_DEVICE, sizeof id, &id, NULL),
                   "query the queue"));
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    return FAIL(RYLE_UNSUPPORTED, "stream is an out-of-order queue; it must be an in-order one");
  if (id != device->id)
    return FAIL(RYLE_INVALID, "stream is a queue of another device than %s", device->base.name);
  return RYLE_OK;
}

ryle_status opencl_stream_create(ryle_device *base, ryle_stream *stream) {
  opencl_device *device = as_opencl(base);
  int result;
  *stream = cl.CreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &result);
  return opencl_check(result, "make a queue");
}

void opencl_stream_destroy(ryle_device *device, ryle_stream stream) {
  cl.ReleaseCommandQueue(stream);
}

ryle_status opencl_stream_finish(ryle_device *device, ryle_stream stream) {
  return opencl_check(cl.Finish(stream ? stream : as_opencl(device)->default_queue),
                      "finish a queue's work");
}

ryle_status opencl_event_create(ryle_device *device, ryle_event **event) {
  *event = calloc(1, sizeof **event);
  return *event ? RYLE_OK : OUT_OF_MEMORY();
}

static void release_marker(cl_event marker) {
  if (marker) cl.ReleaseEvent(marker);
}

void opencl_event_destroy(ryle_device *device, ryle_event *event) {
  release_marker(event->marker);
  free(event);
}

/* A reference of the caller's own, since another thread may record the event again meanwhile. */
static cl_event retain_marker(ryle_device *device, ryle_event *event) {
  pthread_mutex_lock(&as_opencl(device)->lock);
  cl_event marker = event->marker;
  if (marker) cl.RetainEvent(marker);
  pthread_mutex_unlock(&as_opencl(device)->lock);
  return marker;
}

ryle_status opencl_event_record(ryle_device *base, ryle_stream stream, ryle_event *event) {
  opencl_device *device = as_opencl(base);
  cl_command_queue queue;
  cl_event marker;
  TRY(opencl_queue(device, stream, &queue));
  TRY(opencl_check(cl.EnqueueMarkerWithWaitList(queue, 0, NULL, &marker), "record an event"));
  pthread_mutex_lock(&device->lock);
  cl_event previous = event->marker;
  event->marker = marker;
  pthread_mutex_unlock(&device->lock);
  release_marker(previous);
  /* Another queue would wait for ever on a marker that was never sent to the device. */
  return opencl_check(cl.Flush(queue), "flush a queue");
}

ryle_status opencl_stream_await(ryle_device *device, ryle_stream stream, ryle_event *event) {
  cl_command_queue queue;
  TRY(opencl_queue(as_opencl(device), stream, &queue));
  cl_event marker = retain_marker(device, event);
  int result = marker ? cl.EnqueueBarrierWithWaitList(queue, 1, &marker, NULL) : CL_SUCCESS;
  release_marker(marker);
  return opencl_check(result, "make a queue wait");
}

/* Waits for the event. Unless `nanoseconds` is NULL, it gets the device's clock at that point. */
static ryle_status await_marker(ryle_device *device, ryle_event *event, int64_t *nanoseconds) {
  cl_event marker = retain_marker(device, event);
  if (!marker) return nanoseconds ? FAIL(RYLE_INVALID, "an event was never recorded") : RYLE_OK;
  int result = cl.WaitForEvents(1, &marker);
  if (result == CL_SUCCESS && nanoseconds)
    result = cl.GetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof *nanoseconds,
                                      nanoseconds, NULL);
  release_marker(marker);
  return opencl_check(result, nanoseconds ? "time an event" : "wait for an event");
}

ryle_status opencl_event_finish(ryle_device *device, ryle_event *event) {
  return await_marker(device, event, NULL);
}

ryle_status opencl_event_seconds(ryle_device *device, ryle_event *start, ryle_event *stop,
                                 double *seconds) {
  int64_t began = 0, ended = 0;
  TRY(await_marker(device, start, &began));
  TRY(await_marker(device, stop, &ended));
  *seconds = 1e-9 * (double)(ended - began);
  return RYLE_OK;
}
