/* From the caller's frames to the beamformer's samples on the device: decoded, rid of clutter,
 * scaled for fp16 and, for the echo model, transformed to its frequencies. */
#ifndef RYLE_ULTRASOUND_MATRIX_FRAMES_H
#define RYLE_ULTRASOUND_MATRIX_FRAMES_H

#include "ultrasound/clutter.h"

#include <math.h>

/* The samples of each trace that are used. So many at each end are faded in and out. */
typedef struct {
  int64_t first, count, rising, falling;
  double shifts; /* the range over which the traces' bands are spread, in Hz */
} trace_gate;

/* The golden ratio spreads any run of traces evenly. */
static inline double band_shift(trace_gate gate, int64_t trace) {
  return gate.shifts * remainder(0.6180339887498949 * (double)trace, 1);
}

typedef struct {
  /* Set by the caller. */
  ryle_device *device, *cpu;
  ryle_stream stream;
  const ryle_ultrasound_config *config;
  trace_gate gate;

  void *columns; /* the result on the device: [frame][column], as cf32 */
  double scale;  /* by which the latest frames were multiplied */

  int64_t values;         /* that are used of a frame */
  float *staged;          /* on the host: [frame][value], as cf32 */
  clutter_filter clutter; /* on the CPU, since it must come before any rounding */
  void *traces, *times;
  ryle_nudft *transform;
} frame_loader;

/* With no frequencies, the columns are a frame's values. Free the loader even on failure. */
ryle_status frames_allocate(frame_loader *self, ryle_grid_axis frequencies);
void frames_free(frame_loader *self);

/* The device's part is enqueued. */
ryle_status frames_load(frame_loader *self, const void *samples, int64_t frames);

#endif
