/* Sums the power of each input and channel, leaving flagged samples out.
 *
 * A GPU does that with the correlator, to which every receiver's channel is given as a channel of
 * one receiver. The CPU's correlator would fill only a corner of each tile, so there a plain loop
 * is ten times as fast. */
#ifndef RYLE_PIPELINE_STAGES_SPECTRUM_POWER_SUMS_H
#define RYLE_PIPELINE_STAGES_SPECTRUM_POWER_SUMS_H

#include "pipeline/graph/stage.h"

#include <ryle/correlator.h>

typedef struct {
  const stream_info *in;
  double *sums, *counts; /* [receiver][pol][channel], at their true level; the owner clears them */
  ryle_correlator *correlator; /* or NULL */
  ryle_correlator_info info;
  mirrored_buffer products, terms;
} power_sums;

/* The form of samples that each way takes. */
stream_request power_sums_request(bool correlates);

/* `variant` is optional. Call power_sums_close whatever the outcome. */
ryle_status power_sums_open(power_sums *self, stage *owner, bool correlates, const char *variant);
void power_sums_close(power_sums *self);

ryle_status power_sums_add(power_sums *self, const stream_block *block);

#endif
