/* A buffer in pinned host memory and its twin on the device. On the CPU they are one buffer. */
#ifndef RYLE_PIPELINE_TWIN_H
#define RYLE_PIPELINE_TWIN_H

#include "core/error.h"
#include "pipeline/flow.h"

typedef struct {
  void *host, *device;
} twin_buffer;

static inline ryle_device_info device_facts(const ryle_device *device) {
  ryle_device_info info = {.size = sizeof info};
  ryle_device_describe(device, &info);
  return info;
}

static inline ryle_status twin_alloc(ryle_device *device, int64_t bytes, twin_buffer *twin) {
  TRY(ryle_alloc(device, bytes, &twin->device));
  if (device_facts(device).kind != RYLE_CPU) return ryle_alloc_host(device, bytes, &twin->host);
  twin->host = twin->device;
  return RYLE_OK;
}

static inline void twin_free(ryle_device *device, twin_buffer twin) {
  if (twin.host != twin.device) ryle_free_host(device, twin.host);
  ryle_free(device, twin.device);
}

static inline ryle_status twin_upload(lane on, twin_buffer twin, int64_t bytes) {
  if (twin.host == twin.device) return RYLE_OK;
  return ryle_upload(on.device, on.stream, twin.device, twin.host, bytes);
}

static inline ryle_status twin_download(lane on, twin_buffer twin, int64_t bytes) {
  if (twin.host == twin.device) return RYLE_OK;
  return ryle_download(on.device, on.stream, twin.host, twin.device, bytes);
}

#endif
