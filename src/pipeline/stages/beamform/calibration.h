/* The gains that steering divides by: the instrument's, and the scales of the input's samples. */
#ifndef RYLE_PIPELINE_STAGES_BEAMFORM_CALIBRATION_H
#define RYLE_PIPELINE_STAGES_BEAMFORM_CALIBRATION_H

#include "pipeline/graph/stage.h"

typedef struct {
  const stream_info *input;
  const float *instrument; /* complex [receiver][pol][channel of all ranks], or NULL */
  const float *scales;     /* the latest block's */
  int64_t scale_changes;   /* when `gains` was made */
  float *gains;            /* as ryle_steering_gains has them */
  /* The gains are divided by 2^exponent, so that a typical weight is near 1 and fits fp16. A beam
   * is divided by as much to give the sum of the voltages over their gains. */
  int exponent;
  bool made, stale; /* the owner sets the second when it replaces `instrument` */
} calibration;

ryle_status calibration_open(calibration *self, stage *owner, const float *instrument);

/* Makes the gains again if the block's scales are new, and returns whether it did. */
bool calibration_update(calibration *self, const stream_block *block);

#endif
