/* Scales that fit the filter's output into the precision between the stages.
 *
 * Integer input into a wide type takes one power of two, from a bound that no signal can pass.
 * Otherwise each input is scaled by its level in the first block in which it has a signal, and
 * until then gives only zeros. From then on the CPU takes a short look now and then, and scales
 * that no longer fit are changed between two of the output's blocks. */
#ifndef RYLE_PIPELINE_STAGES_FILTER_SCALING_H
#define RYLE_PIPELINE_STAGES_FILTER_SCALING_H

#include "pipeline/stages/filter/moments.h"

typedef enum {
  SCALES_FIXED,
  SCALES_SETTLING,
  SCALES_WAITING,
  SCALES_LOOKING,
  SCALES_FOUND
} scaling_phase;

typedef struct {
  scaling_phase phase;
  ryle_type precision;
  int64_t inputs, channels;
  double rate;   /* of the input; assumed, if that is unknown */
  float *scales; /* [receiver][pol][channel] */
  float *gains;  /* the same, as complex values for the filter */
  float *found;  /* the scales that the latest look asks for */
  moment_meter meter;
  bool *settled;
  int64_t changes; /* of the scales */
  int blocks;      /* since the first with a signal */
  /* In the input's samples: where the latest look began, what it has yet to take, and where the
   * next is due. */
  int64_t look_start, look_left, next_look;
} scaling;

bool needs_levels(ryle_type input, ryle_type precision);

/* Types with too few levels to span a spectrum; each channel gets its own scale. */
static inline bool is_narrow(ryle_type precision) { return ryle_type_bits(precision) <= 8; }

/* The scale for the other case. `bandpass` is the largest factor that the filter applies. */
double bounding_scale(ryle_type input, int64_t channels, double bandpass);

ryle_status scaling_init(scaling *levels, const stage *owner, const ryle_filter_config *config);
void scaling_free(scaling *levels);

/* Whether blocks up to this sample are wanted in host memory. */
bool scaling_reads_host(const scaling *levels, int64_t sample);

/* These take samples that the filter has yet to take, from `position` on. Of the `corrections` that
 * it will apply, they use the bandpass and the DC. The first is for each block, and may change the
 * scales of inputs that have given only zeros. The second is for where an output block starts. */
ryle_status scaling_take(scaling *levels, const stream_block *block, int64_t position,
                         ryle_filter_gains corrections);
ryle_status scaling_look(scaling *levels, const stream_block *rest, int64_t position,
                         ryle_filter_gains corrections);

/* Where an output block starts: takes on the scales that were found, if the output has reached the
 * samples that they were found in. Returns whether it did. */
bool scaling_change(scaling *levels, int64_t reached);

/* The share of values that Gaussian noise may clip at a precision without a cause for worry. */
double tolerable_clipping(ryle_type precision);

#endif
