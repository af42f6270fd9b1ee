/* Reading a correlator's sums in host memory. */
#ifndef RYLE_FORMATS_SUMS_H
#define RYLE_FORMATS_SUMS_H

#include <ryle/samples.h>

#include <complex.h>

/* The products [pol lo][pol hi] of one baseline and channel. */
typedef struct {
  double complex sums[4]; /* of x[lo] conj(x[hi]) */
  int64_t counts[4];      /* of the terms in each */
} baseline_sums;

static inline double complex load_sum(const void *sums, ryle_type sum_type, int64_t index) {
  const int32_t *int32 = sums;
  const int64_t *int64 = sums;
  switch (sum_type) {
  case RYLE_CI32: return (double)int32[2 * index] + (double)int32[2 * index + 1] * I;
  case RYLE_CI64: return (double)int64[2 * index] + (double)int64[2 * index + 1] * I;
  case RYLE_CF32: return ((const float complex *)sums)[index];
  default: return ((const double complex *)sums)[index];
  }
}

#endif
