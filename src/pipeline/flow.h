/* What passes between the stages of a pipeline.
 *
 * A stage takes blocks and hands its own to the next one. All stages run on one thread and enqueue
 * on one stream, so a stage may reuse its buffer as soon as the next one has returned. */
#ifndef RYLE_PIPELINE_FLOW_H
#define RYLE_PIPELINE_FLOW_H

#include <ryle/device.h>
#include <ryle/samples.h>

/* Where a stage's work is enqueued. */
typedef struct {
  ryle_device *device;
  ryle_stream stream;
} lane;

/* Waits for the stream, so that its buffers may be freed, and destroys it. */
static inline void lane_close(lane on) {
  if (on.stream) ryle_stream_finish(on.device, on.stream);
  ryle_stream_destroy(on.device, on.stream);
}

/* What is true of all the blocks of one stage. */
typedef struct {
  ryle_format format;
  ryle_shape shape; /* of a buffer */
  ryle_layout layout;
  int64_t flag_times, flag_channels; /* as the correlator takes them */
  int64_t sample_bytes, flag_bytes;
  int64_t total_times; /* at most; 0 if unknown */

  /* The voltage is a sample times `level`, divided by its scale, and conjugated if `lower`. */
  double level;
  const float *scales; /* host memory: [receiver][pol][channel], or NULL; see scaling.h */
  bool lower;
} flow_format;

/* For stages on the host, which read one series at a time. */
static const ryle_layout series_major = {
    4, {{.axis = RYLE_RECEIVER}, {.axis = RYLE_POL}, {.axis = RYLE_CHANNEL}, {.axis = RYLE_TIME}}};

typedef struct {
  const void *samples;  /* device memory */
  const uint8_t *flags; /* NULL if nothing is flagged */
  int64_t first_time, times;
  const void *host_samples; /* a feed's blocks also come in host memory, unless it is told not to */
  const uint8_t *host_flags;
  bool blank; /* every sample is flagged, so a stage may save its work */
} flow_block;

typedef struct {
  ryle_status (*take)(void *stage, const flow_block *block);
  void *stage;
} consumer;

static inline ryle_status hand_on(consumer next, const flow_block *block) {
  return next.take(next.stage, block);
}

static inline int64_t input_count(ryle_shape shape) {
  return shape.receivers * shape.polarizations;
}

static inline bool is_complex(ryle_type type) { return type & RYLE_COMPLEX; }

#endif
