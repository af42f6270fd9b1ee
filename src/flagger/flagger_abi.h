/* What every variant of the flagger gets, and the test that C and CUDA share. */
#ifndef RYLE_FLAGGER_FLAGGER_ABI_H
#define RYLE_FLAGGER_FLAGGER_ABI_H

#include "core/codec.h"

typedef enum { BLOCK_TESTED, BLOCK_FAILED, BLOCK_COUNTERS } block_counter;

/* The kurtosis of noise lies between these. Both are 0 where a block is too short to test. */
typedef struct {
  float lower, upper;
} kurtosis_limits;

/* As ryle_flagger_finding. */
typedef struct {
  float power;
  int side;
} block_finding;

/* The pointers are device memory. */
typedef struct {
  const void *samples;
  const unsigned char *flags; /* or NULL */
  unsigned char *output_flags;
  block_finding *findings;       /* or NULL */
  const unsigned char *verdicts; /* or NULL */
  long long first_time, end_time;
  long long blocks;
  const kurtosis_limits *limits; /* [valid samples in the block] */
  unsigned long long *counters;  /* [block_counter] */
} flagger_call;

typedef struct {
  int tested, failed;
  block_finding finding;
} block_verdict;

/* Takes the sums of |x|^2 and |x|^4. Silence passes untested, and a NaN or an infinity fails.
 * `place` is the block's in the findings and the verdicts. */
CODEC_FUNCTION block_verdict judge_block(const flagger_call *call, long long place, int count,
                                         double power, double square) {
  kurtosis_limits limits = call->limits[count];
  block_verdict verdict = {limits.upper > 0 && power != 0, 0, {0, 0}};
  if (!verdict.tested) return verdict;
  double kurtosis = (count + 1.0) / (count - 1.0) * (count * square / (power * power) - 1);
  verdict.finding.power = (float)(power / count);
  verdict.finding.side = kurtosis < limits.lower ? -1 : !(kurtosis <= limits.upper);
  verdict.failed = call->verdicts ? call->verdicts[place] != 0 : verdict.finding.side != 0;
  return verdict;
}

/* Whether a row of flags, which may be NULL, marks a time from `first` to before `end`. */
CODEC_FUNCTION int marks_any(const unsigned char *row, long long flag_times, long long first,
                             long long end) {
  if (!row) return 0;
  int marked = 0;
  for (long long i = first / flag_times; i * flag_times < end; i++) marked |= row[i];
  return marked != 0;
}

#endif
