/* The gains that steering divides by: the instrument's, and the scales of the front's samples. */
#ifndef RYLE_PIPELINE_BEAMS_CALIBRATION_H
#define RYLE_PIPELINE_BEAMS_CALIBRATION_H

#include "pipeline/flow.h"

typedef struct {
  const flow_format *input;
  const float *instrument;         /* complex [receiver][pol][channel], or NULL */
  int64_t first_channel, channels; /* of the input among the instrument's, and all of those */
  float *scales;                   /* the input's, as they were when `gains` was made */
  float *gains;                    /* as ryle_steering_gains has them */
  /* The gains are divided by 2^exponent, so that a typical weight is near 1 and fits fp16. */
  int exponent;
  bool made, stale; /* the owner sets the second when it replaces `instrument` */
} calibration;

ryle_status calibration_init(calibration *self, const flow_format *input, const float *instrument);
void calibration_free(calibration *self);

/* Makes the gains again if the input's scales have changed, and returns whether it did. */
bool calibration_update(calibration *self);

/* What a beam is multiplied by to give the sum of the voltages over their gains. */
double calibration_level(const calibration *self);

#endif
