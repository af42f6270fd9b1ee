/* Judging a correlator's output, value by value. */
#include "core/error.h"
#include "selftest/correlator.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const correlation *problem;
  ryle_type type; /* of the values */
  int parts;      /* values in an element */
  const void *got, *expected;
  double tolerance;
  double *amplitudes; /* sqrt(V_ii) of each input in the current channel, if there is a tolerance */
  int64_t wrong;
  struct {
    int64_t channel, i, j, index;
  } first;
} comparison;

static bool is_right(const comparison *of, int64_t index, int64_t i, int64_t j) {
  if (of->type == RYLE_CI64)
    return ((const int64_t *)of->got)[index] == ((const int64_t *)of->expected)[index];
  double error = sum_value(of->type, of->got, index) - sum_value(of->type, of->expected, index);
  return fabs(error) <= of->tolerance * of->amplitudes[i] * of->amplitudes[j];
}

static void compare_channel(comparison *of, int64_t channel) {
  const correlation *problem = of->problem;
  int64_t start = channel * problem->visibilities;
  for (int64_t i = 0; i < problem->inputs && of->tolerance > 0; i++)
    of->amplitudes[i] =
        sqrt(sum_value(of->type, of->expected, 2 * (start + visibility_index(problem, i, i))));
  for (int64_t j = 0; j < problem->inputs; j++)
    for (int64_t i = 0; i < problem->inputs; i++) {
      int64_t element = visibility_index(problem, i, j), index = of->parts * (start + element);
      for (int part = 0; part < of->parts && element >= 0; part++)
        if (!is_right(of, index + part, i, j) && !of->wrong++) {
          of->first.channel = channel;
          of->first.i = i;
          of->first.j = j;
          of->first.index = index;
        }
    }
}

static ryle_status compare(comparison *of, int64_t bytes, int64_t *values) {
  if (memcmp(of->got, of->expected, (size_t)bytes) == 0) return RYLE_OK;
  *values = bytes * 8 / ryle_type_bits(of->type);
  of->amplitudes = calloc((size_t)of->problem->inputs, sizeof *of->amplitudes);
  if (!of->amplitudes) return OUT_OF_MEMORY();
  for (int64_t channel = 0; channel < *values / of->parts / of->problem->visibilities; channel++)
    compare_channel(of, channel);
  free(of->amplitudes);
  return RYLE_OK;
}

ryle_status compare_visibilities(const correlation *problem, const ryle_correlator_info *info,
                                 const void *got, const void *expected) {
  ryle_type type = info->sum_type;
  comparison of = {.problem = problem,
                   .type = type,
                   .parts = 2,
                   .got = got,
                   .expected = expected,
                   .tolerance = sum_tolerance(problem, type)};
  int64_t values;
  TRY(compare(&of, info->visibility_bytes, &values));
  if (!of.wrong) return RYLE_OK;
  int64_t index = of.first.index;
  return FAIL(RYLE_DEVICE_FAILED,
              "%" PRId64 " of %" PRId64 " values are wrong; in channel %" PRId64 ", x[%" PRId64
              "] conj(x[%" PRId64 "]) is %.12g%+.12gi, not %.12g%+.12gi",
              of.wrong, values, of.first.channel, of.first.i, of.first.j,
              sum_value(type, got, index), sum_value(type, got, index + 1),
              sum_value(type, expected, index), sum_value(type, expected, index + 1));
}

ryle_status compare_counts(const correlation *problem, const ryle_correlator_info *info,
                           const int64_t *got, const int64_t *expected) {
  comparison of = {
      .problem = problem, .type = RYLE_CI64, .parts = 1, .got = got, .expected = expected};
  int64_t values;
  TRY(compare(&of, info->count_bytes, &values));
  if (!of.wrong) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED,
              "%" PRId64 " of %" PRId64 " counts are wrong; in channel %" PRId64
              " of the counts, inputs %" PRId64 " and %" PRId64 " have %" PRId64 ", not %" PRId64,
              of.wrong, values, of.first.channel, of.first.i, of.first.j, got[of.first.index],
              expected[of.first.index]);
}
