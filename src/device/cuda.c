/* An NVIDIA GPU as a device: memory, streams and events. */
#include "core/arguments.h"
#include "device/cuda_driver.h"

#include <stdio.h>
#include <stdlib.h>

static void close_device(ryle_device *device) {
  cuda_device *gpu = (cuda_device *)device;
  if (gpu->retains_primary) cu.primary_release(gpu->ordinal);
  free(gpu);
}

static ryle_status allocate(ryle_device *device, memory_place place, int64_t bytes, void **memory) {
  bool host = place == MEMORY_HOST;
  ryle_status status =
      CUDA_CALL(device, "allocating", (host ? cu.alloc_host : cu.alloc)(memory, (size_t)bytes));
  if (status != RYLE_NO_MEMORY) return status;
  if (host) return FAIL(status, "out of memory: could not pin %.1f MB", (double)bytes / 1e6);
  return FAIL(status, "out of memory: %.1f MB more were needed on %s, which has %.0f MB",
              (double)bytes / 1e6, device->name, (double)device->memory_bytes / 1e6);
}

/* For clean-up, which must not replace the message of the failure that led to it. */
static bool enter_quietly(ryle_device *device) {
  return !cu.context_push(((cuda_device *)device)->context);
}

static void release(ryle_device *device, memory_place place, void *memory) {
  if (!enter_quietly(device)) return;
  (place == MEMORY_HOST ? cu.free_host : cu.free)(memory);
  cuda_leave(device);
}

static ryle_status copy(ryle_device *device, ryle_stream stream, copy_direction direction, void *to,
                        const void *from, int64_t bytes) {
  return CUDA_CALL(device, "copying", cu.copy(to, from, (size_t)bytes, stream));
}

static ryle_status fill(ryle_device *device, ryle_stream stream, void *to, uint8_t value,
                        int64_t bytes) {
  return CUDA_CALL(device, "filling memory", cu.fill(to, value, (size_t)bytes, stream));
}

static ryle_status stream_create(ryle_device *device, ryle_stream *stream) {
  return CUDA_CALL(device, "making a stream", cu.stream_create(stream, CU_STREAM_NON_BLOCKING));
}

static void stream_destroy(ryle_device *device, ryle_stream stream) {
  if (!enter_quietly(device)) return;
  cu.stream_destroy(stream);
  cuda_leave(device);
}

static ryle_status stream_finish(ryle_device *device, ryle_stream stream) {
  return CUDA_CALL(device, "running a stream", cu.stream_finish(stream));
}

static ryle_status stream_await(ryle_device *device, ryle_stream stream, ryle_event *event) {
  return CUDA_CALL(device, "ordering streams", cu.stream_await(stream, event, 0));
}

static ryle_status event_create(ryle_device *device, ryle_event **event) {
  return CUDA_CALL(device, "making an event", cu.event_create(event, 0));
}

static void event_destroy(ryle_device *device, ryle_event *event) {
  if (!enter_quietly(device)) return;
  cu.event_destroy(event);
  cuda_leave(device);
}

static ryle_status event_record(ryle_device *device, ryle_stream stream, ryle_event *event) {
  return CUDA_CALL(device, "recording an event", cu.event_record(event, stream));
}

static ryle_status event_finish(ryle_device *device, ryle_event *event) {
  return CUDA_CALL(device, "running a stream", cu.event_finish(event));
}

static ryle_status event_seconds(ryle_device *device, ryle_event *start, ryle_event *stop,
                                 double *seconds) {
  float milliseconds = 0;
  TRY(CUDA_CALL(device, "timing events", cu.event_milliseconds(&milliseconds, start, stop)));
  *seconds = milliseconds * 1e-3;
  return RYLE_OK;
}

static const device_functions functions = {
    .close = close_device,
    .alloc = allocate,
    .free = release,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_await = stream_await,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .event_seconds = event_seconds,
    .energy = cuda_energy,
};

static ryle_status read_properties(cuda_device *gpu) {
  ryle_device *base = &gpu->base;
  int major = 0, minor = 0, multiprocessors = 0, shared_bytes = 0, version = 0;
  size_t memory_bytes = 0;
  const char *doing = "describing the device";
  TRY(cuda_check(cu.device_attribute(&major, CU_DEVICE_CAPABILITY_MAJOR, gpu->ordinal), doing));
  TRY(cuda_check(cu.device_attribute(&minor, CU_DEVICE_CAPABILITY_MINOR, gpu->ordinal), doing));
  TRY(cuda_check(cu.device_attribute(&multiprocessors, CU_DEVICE_MULTIPROCESSORS, gpu->ordinal),
                 doing));
  TRY(cuda_check(cu.device_attribute(&shared_bytes, CU_DEVICE_SHARED_BYTES_OPTIN, gpu->ordinal),
                 doing));
  TRY(cuda_check(cu.device_memory(&memory_bytes, gpu->ordinal), doing));
  TRY(cuda_check(cu.device_name(base->model, sizeof base->model, gpu->ordinal), doing));
  TRY(cuda_check(cu.version(&version), doing));
  base->architecture = 10 * major + minor;
  base->compute_units = multiprocessors;
  base->shared_bytes = shared_bytes;
  base->memory_bytes = (int64_t)memory_bytes;
  TRY(nvrtc_find(base->architecture, version / 1000, &gpu->compiler));
  snprintf(base->name, sizeof base->name, "cuda:%d", gpu->ordinal);
  snprintf(base->software, sizeof base->software, "CUDA %d.%d, %s", version / 1000,
           version % 1000 / 10, nvrtc_name(gpu->compiler));
  return RYLE_OK;
}

/* A NULL context stands for the primary one. */
static ryle_status make_device(int ordinal, void *context, ryle_device **device) {
  cuda_device *gpu = malloc(sizeof *gpu);
  if (!gpu) return OUT_OF_MEMORY();
  *gpu = (cuda_device){
      .base = {.functions = &functions, .kind = RYLE_CUDA}, .context = context, .ordinal = ordinal};
  ryle_status status = read_properties(gpu);
  if (!status && !context) {
    status = cuda_check(cu.primary_retain(&gpu->context, ordinal), "making a context");
    gpu->retains_primary = !status;
  }
  if (status)
    free(gpu);
  else
    *device = &gpu->base;
  return status;
}

ryle_status cuda_count(int *count) {
  *count = 0;
  ryle_status status = cuda_driver_load();
  if (status) return status == RYLE_UNSUPPORTED ? RYLE_OK : status;
  return cuda_check(cu.device_count(count), "counting devices");
}

ryle_status cuda_open(int index, ryle_device **device) {
  int count = 0, ordinal = 0;
  TRY(cuda_driver_load());
  TRY(cuda_count(&count));
  if (index >= count)
    return FAIL(RYLE_UNSUPPORTED, "there is no cuda:%d; the last is cuda:%d", index, count - 1);
  TRY(cuda_check(cu.device_get(&ordinal, index), "finding the device"));
  return make_device(ordinal, NULL, device);
}

ryle_status ryle_device_from_cuda(void *context, ryle_device **device) {
  TRY(check_given("device", device));
  *device = NULL;
  TRY(cuda_driver_load());
  if (!context) TRY(cuda_check(cu.context_current(&context), "finding the context"));
  if (!context) return FAIL(RYLE_INVALID, "context is NULL, and this thread has no current one");
  cuda_device probe = {.context = context};
  int ordinal = 0;
  TRY(CUDA_CALL(&probe.base, "finding the device", cu.context_device(&ordinal)));
  return make_device(ordinal, context, device);
}
