/* A correlator problem, read from its settings. */
#ifndef RYLE_CHECKS_CASES_CORRELATION_H
#define RYLE_CHECKS_CASES_CORRELATION_H

#include "cases/settings.h"

#include <ryle/correlator.h>

/* The config has its defaults filled in, and points at `layout`: do not copy the struct. */
typedef struct {
  ryle_correlator_config config;
  ryle_layout layout; /* resolved */
  ryle_format format;
  int64_t inputs;
  int64_t visibilities;             /* in one channel */
  char variant[SETTING_NAME_BYTES]; /* the one that a benchmark is about, or "" */
  double flagged;                   /* the share of a benchmark's flags that are set */
} correlation;

ryle_status read_correlation(const char *settings, correlation *problem);

/* Where the real and imaginary part of an input's first sample lie, in values. The second is -1
 * for real samples. */
void locate_series(const correlation *problem, int64_t channel, int64_t input, int64_t offsets[2]);

/* The index in a channel of the sum of x[i] conj(x[j]), or -1 if the products leave it out. */
int64_t visibility_index(const correlation *problem, int64_t i, int64_t j);

/* Real value `index` of an array of sums. It is exact up to 2^53. */
double sum_value(ryle_type sum_type, const void *sums, int64_t index);

/* How far a sum may be off, as a fraction of sqrt(V_ii V_jj). */
double sum_tolerance(const correlation *problem, ryle_type sum_type);

#endif
