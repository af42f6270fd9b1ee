/* From a correlator's sums to visibilities: undoes scales and gains, conjugates the lower sideband
 * and sums channels, all in double precision. */
#ifndef RYLE_PIPELINE_VISIBILITIES_H
#define RYLE_PIPELINE_VISIBILITIES_H

#include "formats/sums.h"
#include "pipeline/integrator.h"

typedef struct {
  double valid, offered; /* products of samples */
  int64_t not_finite;    /* sums */
} tally;

typedef struct {
  const flow_format *input;
  const float *gains;
  int64_t average, channels; /* input channels in each channel, and the channels that result */
  int64_t baselines, products;
  const integration *sums;
  double complex *factors; /* [input channel][receiver][pol]; 0 for a dead input */
  bool has_factors;
  tally total; /* of all that was read */
} visibilities;

ryle_status visibilities_init(visibilities *view, const flow_format *input, const float *gains,
                              int64_t average);
void visibilities_free(visibilities *view);

/* Replaces the gains, from the next integration on. */
void visibilities_set_gains(visibilities *view, const float *gains);

/* Turns to another integration. */
void visibilities_show(visibilities *view, const integration *sums);

/* Threads may call these two at once, each with its own tally. */
baseline_sums visibilities_at(const visibilities *view, int64_t channel, int64_t lo, int64_t hi,
                              tally *seen);
void visibilities_add_tally(visibilities *view, tally seen);

#endif
