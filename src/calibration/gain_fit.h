/* Fits V = conj(g1) g2 to the baselines of one polarisation. */
#ifndef RYLE_CALIBRATION_GAIN_FIT_H
#define RYLE_CALIBRATION_GAIN_FIT_H

#include <complex.h>
#include <ryle/status.h>

typedef struct {
  double complex sum; /* of weight x visibility, with the source's own phase taken out */
  double weight;      /* independent samples: bandwidth x time */
} baseline_total;

typedef struct {
  int64_t antennas;
  baseline_total *baselines; /* in the correlator's order */
  double complex *gains;     /* results; 0 for an antenna without a signal */
  double *snr;
} gain_fit;

/* Free the fit even if this fails. */
ryle_status gain_fit_allocate(gain_fit *fit, int64_t antennas);
void gain_fit_free(gain_fit *fit);

/* Adds sums of conj(E first) E second. */
void gain_fit_add(gain_fit *fit, int64_t first, int64_t second, baseline_total part);

/* Returns how many antennas got a gain: none, or two or more. A common phase is left free. */
int64_t gain_fit_solve(gain_fit *fit, bool phases_only);

#endif
