/* The parts of the beamformer's selftest. */
#ifndef RYLE_CHECKS_SELFTEST_BEAMFORMER_H
#define RYLE_CHECKS_SELFTEST_BEAMFORMER_H

#include "cases/beamforming.h"
#include "selftest/selftest.h"

/* "Lowest" is the format's most negative value, such as -128, or a float that saturates fp16. */
typedef enum {
  OPERAND_RANDOM,
  OPERAND_LOWEST,
  OPERAND_SPARSE_EXTREMES, /* random, with here and there the lowest, a zero or a tiny value */
} operand_pattern;

/* The samples or the weights of one call, in host memory. */
typedef struct {
  void *codes;
  int64_t bytes;
  float *magnitudes; /* [channel][pol][time][receiver], after rounding */
} test_operand;

/* What one call should give, in host memory. */
typedef struct {
  const beamforming *problem;
  int64_t times;
  test_operand samples, weights;
  void *output; /* the reference's, with cf32 in place of narrower voltages */
  float *incoherent;
  float *errors; /* [channel][beam][pol][time]: each voltage_error */
} beam_answer;

extern const selftest_problems beamformer_problems;

/* The parts of an operand's random values lie within this. */
float operand_amplitude(const beam_array *array);

/* Makes the first `times`. Whatever the call must ignore is NaN where the format has one. */
ryle_status make_operand(const beam_array *array, operand_pattern pattern, int64_t times,
                         uint64_t *random, const test_operand *operand);

void bound_errors(const beam_answer *answer);

/* These fail with the number of wrong values, and the first of them. What the call must leave
 * alone has to hold the poison still. They overwrite `got`. */
ryle_status compare_beams(const beam_answer *answer, void *got, int64_t bytes,
                          const int64_t *clipped);
ryle_status compare_incoherent(const beam_answer *answer, float *got, int64_t bytes);

#endif
