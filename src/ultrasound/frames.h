/* From the caller's frames to the beamformer's samples on the device: decoded, rid of clutter,
 * scaled for fp16 and, for the echo model, transformed to its frequencies. */
#ifndef RYLE_ULTRASOUND_FRAMES_H
#define RYLE_ULTRASOUND_FRAMES_H

#include <ryle/ultrasound.h>

typedef struct {
  /* Set by the caller. */
  ryle_device *device;
  ryle_stream stream;
  const ryle_ultrasound_config *config;

  void *columns; /* the result on the device: [frame][column], as cf32 */
  double scale;  /* by which the latest frames were multiplied */

  int64_t values; /* in a frame */
  float *staged;  /* on the host: [frame][value], as cf32 */
  double *basis;  /* of the clutter: [polynomial][frame] */
  void *traces, *times;
  ryle_nudft *transform;
} frame_loader;

/* With no frequencies, the columns are a frame's values. Free the loader even on failure. */
ryle_status frames_allocate(frame_loader *self, ryle_grid_axis frequencies);
void frames_free(frame_loader *self);

/* The device's part is enqueued. */
ryle_status frames_load(frame_loader *self, const void *samples, int64_t frames);

#endif
