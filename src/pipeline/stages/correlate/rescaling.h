/* Lets the scales of a correlator's input change within an integration.
 *
 * The sums of a channel whose scales change are set aside on the host, at their true level, and the
 * device starts that channel anew. At the end the two are joined, under scales that suit the total.
 * Each step waits for the device, but scales seldom change. */
#ifndef RYLE_PIPELINE_STAGES_CORRELATE_RESCALING_H
#define RYLE_PIPELINE_STAGES_CORRELATE_RESCALING_H

#include "pipeline/graph/stage.h"

#include <complex.h>

typedef struct {
  const stream_info *sums; /* the stage's output */
  int64_t count;           /* of the channels that are set aside */
  double complex **totals; /* [channel], or NULL for one that is not */
  double *joined;          /* [channel][input]: the scales of those that were joined */
  void *staging;           /* one channel's sums, as the device has them */
} rescaling;

/* The stage's output must have its planes. */
ryle_status rescaling_open(rescaling *self, stage *owner);

/* Scales are [receiver][pol][channel], and `sums` is device memory. */
ryle_status rescaling_set_aside(rescaling *self, void *sums, const float *before,
                                const float *after);
ryle_status rescaling_join(rescaling *self, void *sums, const float *scales);

/* After joining: the scale that an input has in the sums. */
static inline double rescaled(const rescaling *self, const float *scales, int64_t input,
                              int64_t channel) {
  ryle_shape shape = self->sums->shape;
  return self->totals[channel] ? self->joined[channel * input_count(shape) + input]
                               : scales[input * shape.channels + channel];
}

/* Forgets what was set aside. It takes a struct that was never opened. */
void rescaling_clear(rescaling *self);

#endif
