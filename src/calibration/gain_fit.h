/* Fits V = conj(g1) g2 to the baselines of one polarisation. */
#ifndef RYLE_CALIBRATION_GAIN_FIT_H
#define RYLE_CALIBRATION_GAIN_FIT_H

#include <complex.h>
#include <ryle/status.h>

typedef struct {
  double complex sum; /* of weight x visibility, with the source's own phase taken out */
  double weight;      /* independent samples: bandwidth x time */
} baseline_total;

/* For the check, the sums are also kept for each part of the band, and for each part of the file.
 */
enum { FIT_BANDS = 8, FIT_SPANS = 4, FIT_PARTS = FIT_BANDS + FIT_SPANS };

typedef struct {
  int64_t antennas;
  double efficiency;         /* the correlations were divided by this, and their noise with them */
  baseline_total *baselines; /* [part, and then the whole][baseline in the correlator's order] */
  double typical_variance;   /* the check's, for baselines whose noise is unknown */
  /* Results. */
  double complex *gains; /* 0 for an antenna without a signal, or that failed the check */
  double *snr;
  double *explained; /* the share of an antenna's signal that the fit explains; NaN without one */
  bool *failed;
} gain_fit;

/* Free the fit even if this fails. */
ryle_status gain_fit_allocate(gain_fit *fit, int64_t antennas);
void gain_fit_free(gain_fit *fit);

/* Adds sums of conj(E first) E second, from one of the FIT_BANDS and one of the FIT_SPANS. */
void gain_fit_add(gain_fit *fit, int64_t first, int64_t second, int band, int span,
                  baseline_total part);

/* lo <= hi. Part FIT_PARTS is the whole. */
static inline baseline_total *gain_fit_part(const gain_fit *fit, int part, int64_t lo, int64_t hi) {
  return fit->baselines + part * (fit->antennas * (fit->antennas + 1) / 2) + hi * (hi + 1) / 2 + lo;
}

/* NaN without an autocorrelation, for which some correlators write zeros. */
double gain_fit_power(const gain_fit *fit, int64_t antenna);

/* Returns how many antennas got a gain: none, or two or more. A common phase is left free. If half
 * or more of those with a signal fail the check, the model is wrong, and none does. */
int64_t gain_fit_solve(gain_fit *fit, bool phases_only);

#endif
