/* A CUDA architecture with no GPU behind it: blocks can be made, which compiles their kernels. */
#include "core/error.h"
#include "device/cuda_driver.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static void close_device(ryle_device *device) { free(device); }

/* Device memory is never touched, so any address will do. */
static ryle_status allocate(ryle_device *device, memory_place place, int64_t bytes, void **memory) {
  static _Alignas(128) char nowhere;
  *memory = place == MEMORY_HOST ? malloc((size_t)bytes) : &nowhere;
  return *memory ? RYLE_OK : OUT_OF_MEMORY();
}

static void release(ryle_device *device, memory_place place, void *memory) {
  if (place == MEMORY_HOST) free(memory);
}

static ryle_status copy(ryle_device *device, ryle_stream stream, copy_direction direction, void *to,
                        const void *from, int64_t bytes) {
  return direction == COPY_DOWNLOAD ? cuda_enter(device) : RYLE_OK;
}

static ryle_status fill(ryle_device *device, ryle_stream stream, void *to, uint8_t value,
                        int64_t bytes) {
  return RYLE_OK;
}

static ryle_status stream_create(ryle_device *device, ryle_stream *stream) { return RYLE_OK; }
static void stream_destroy(ryle_device *device, ryle_stream stream) {}
static ryle_status stream_finish(ryle_device *device, ryle_stream stream) { return RYLE_OK; }

/* No event can be made, so the other event functions are never reached. */
static ryle_status event_create(ryle_device *device, ryle_event **event) {
  return cuda_enter(device);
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
    .event_create = event_create,
};

/* In KiB for one thread block, from the CUDA programming guide. */
static int shared_memory(int architecture) {
  if (architecture < 70) return 48;
  if (architecture < 80) return architecture == 75 ? 64 : 96;
  if (architecture == 80 || architecture == 87) return 163;
  return architecture >= 90 && architecture < 120 ? 227 : 99;
}

ryle_status cuda_open_offline(int architecture, ryle_device **device) {
  const nvrtc_compiler *compiler;
  TRY(nvrtc_find(architecture, INT_MAX, &compiler));
  cuda_device *gpu = malloc(sizeof *gpu);
  if (!gpu) return OUT_OF_MEMORY();
  *gpu = (cuda_device){.base = {.functions = &functions,
                                .kind = RYLE_CUDA,
                                .architecture = architecture,
                                .memory_bytes = INT64_C(80) << 30,
                                .compute_units = 132,
                                .shared_bytes = INT64_C(1024) * shared_memory(architecture),
                                .model = "compiler only"},
                       .compiler = compiler};
  snprintf(gpu->base.name, sizeof gpu->base.name, "cuda:sm_%d", architecture);
  snprintf(gpu->base.software, sizeof gpu->base.software, "%s", nvrtc_name(compiler));
  *device = &gpu->base;
  return RYLE_OK;
}
