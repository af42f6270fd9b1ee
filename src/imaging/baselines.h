/* Sums spectra that have the same uvw, so that a drift scan's many integrations and an array's
 * redundant baselines enter the Fourier sum once. */
#ifndef RYLE_IMAGING_BASELINES_H
#define RYLE_IMAGING_BASELINES_H

#include "imaging/sky_sum.h"

typedef struct {
  double uvw[3]; /* in metres */
  int64_t slot;
} baseline;

typedef struct {
  /* Set by the caller. */
  sky_sum *sum;
  const double *frequencies;
  int64_t channels;
  bool phased; /* otherwise the spectra are phased to the zenith as they are passed on */

  int64_t count, capacity;
  baseline *held;
  double *spectra; /* [held][channel], complex */
  int32_t *slots;  /* a hash table of twice the capacity: an index into `held` plus 1, or 0 */
} baseline_sums;

ryle_status baselines_allocate(baseline_sums *self, int64_t most_rows);
void baselines_free(baseline_sums *self);

/* Gives the spectrum to add to. When there is no room, all the others are passed on first. */
ryle_status baselines_find(baseline_sums *self, const double uvw[3], double **spectrum);

/* Passes every spectrum on to the Fourier sum. */
ryle_status baselines_flush(baseline_sums *self);

#endif
