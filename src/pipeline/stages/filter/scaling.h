/* Scales that fit the filter's output into the precision between the stages.
 *
 * Integer input into a wide type takes one power of two, from a bound that no signal can pass.
 * Otherwise each input is scaled by its level in the first block in which it has a signal. Until
 * then it gives only zeros, so a scale holds for everything that its input has given. */
#ifndef RYLE_PIPELINE_STAGES_FILTER_SCALING_H
#define RYLE_PIPELINE_STAGES_FILTER_SCALING_H

#include "pipeline/stages/filter/moments.h"

typedef struct {
  ryle_type precision;
  int64_t inputs, channels;
  float *scales;      /* [receiver][pol][channel] */
  float *gains;       /* the same, as complex values for the filter */
  moment_meter meter; /* it is freed once every input is settled */
  bool *settled;
  int64_t changes; /* of the scales */
  int blocks;      /* since the first with a signal */
} scaling;

bool needs_levels(ryle_type input, ryle_type precision);

/* The scale for the other case. `bandpass` is the largest factor that the filter applies. */
double bounding_scale(ryle_type input, int64_t channels, double bandpass);

ryle_status scaling_init(scaling *levels, const stage *owner, const ryle_filter_config *config);
void scaling_free(scaling *levels);

static inline bool scaling_is_open(const scaling *levels) { return levels->meter.moments; }

/* Settles what it can from a block that the filter has yet to take. Of the `corrections` that the
 * filter will apply, it uses the bandpass and the DC. */
ryle_status scaling_take(scaling *levels, const stream_block *block, ryle_filter_gains corrections);

/* The share of values that Gaussian noise may clip at a precision without a cause for worry. */
double tolerable_clipping(ryle_type precision);

#endif
