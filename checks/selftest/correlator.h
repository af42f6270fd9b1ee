/* The parts of the correlator's selftest. */
#ifndef RYLE_CHECKS_SELFTEST_CORRELATOR_H
#define RYLE_CHECKS_SELFTEST_CORRELATOR_H

#include "cases/correlation.h"
#include "selftest/selftest.h"

/* "Lowest" is the format's most negative value: -128 for 8 bits, which cannot be negated. */
typedef enum {
  DATA_RANDOM,
  DATA_CONSTANT,      /* integers: the lowest everywhere; floats: a value for each input and part */
  DATA_SPARSE_LOWEST, /* random, with the lowest in one value of a thousand */
  DATA_ONE_LOWEST,    /* random, with the lowest in one real and one imaginary part */
} data_pattern;

/* The inputs and the outputs of one call, in host memory. */
typedef struct {
  int64_t first_time, times;
  uint8_t *samples, *flags;
  bool flagged;
} call_inputs;

typedef struct {
  void *visibilities;
  int64_t *counts;
  bool overflowed;
} call_outputs;

extern const selftest_problems correlator_problems;

/* Makes the flags and the samples. Whatever the call must ignore is NaN where the format has one,
 * and else random. */
ryle_status make_inputs(const correlation *problem, const ryle_correlator_info *info,
                        data_pattern pattern, uint64_t *random, call_inputs *inputs);

/* Fails with the number of wrong values, and the first of them. */
ryle_status compare_visibilities(const correlation *problem, const ryle_correlator_info *info,
                                 const void *got, const void *expected);
ryle_status compare_counts(const correlation *problem, const ryle_correlator_info *info,
                           const int64_t *got, const int64_t *expected);

#endif
