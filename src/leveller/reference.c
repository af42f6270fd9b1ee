/* The leveller's definition. If a share F of a block's values lies between the thresholds, these
 * are a standard deviations from zero, where F = erf(a / sqrt 2). Each value gets the rms that
 * Gaussian noise has on its side of the threshold:
 *
 *   inner^2 = P (1 - g / F),  outer^2 = P (1 + g / (1 - F)),  g = sqrt(2 / pi) a exp(-a^2 / 2)
 *
 * The thresholds stay where they are, so the power P is proportional to 1 / a^2. */
#include "core/integers.h"
#include "leveller/problem.h"

#include <math.h>

/* Beyond these the count says too little, and a stuck digitiser would get any power at all. */
static const double LEAST_SHARE = 1.0 / 8, MOST_SHARE = 0.998, USUAL_SHARE = 2.0 / 3;

static double density(double a) { return sqrt(2 / M_PI) * exp(-a * a / 2); }

/* Newton's method, which approaches from below. */
static double threshold_of(double share) {
  double a = 0;
  for (int step = 0; step < 16; step++) a += (share - erf(a / M_SQRT2)) / density(a);
  return a;
}

void find_levels(double power, level_pair levels[static LEVEL_STEPS + 1]) {
  double usual = threshold_of(USUAL_SHARE);
  for (int step = 0; step <= LEVEL_STEPS; step++) {
    double share = fmin(fmax((double)step / LEVEL_STEPS, LEAST_SHARE), MOST_SHARE);
    double a = threshold_of(share), g = a * density(a), own = power * usual * usual / (a * a);
    levels[step] =
        (level_pair){(float)sqrt(own * (1 - g / share)), (float)sqrt(own * (1 + g / (1 - share)))};
  }
}

static void level_block(const leveller_problem *problem, const leveller_call *call, int64_t channel,
                        int64_t input, int64_t first) {
  const sample_buffer *buffer = &problem->samples;
  const uint8_t *lost = series_flags(problem, call, channel, input);
  float *output = series_output(problem, call, channel, input);
  int64_t end = min64(first + problem->block_times, call->end_time), parts = buffer->format.parts;
  int values = 0, inner_values = 0;
  for (int64_t i = first * parts; i < end * parts; i++) {
    int64_t time = i / parts;
    int64_t offset = series_offset(buffer, channel, input) + axis_offset(buffer, RYLE_TIME, time) +
                     (i % parts ? buffer->imag_offset : buffer->real_offset);
    bool valid = !lost || !lost[time / problem->flag_times];
    output[i] = valid ? load_value(&buffer->format, call->samples, offset) : 0;
    values += valid;
    inner_values += fabsf(output[i]) == call->inner;
  }
  level_pair levels = levels_of(call, inner_values, values);
  for (int64_t i = first * parts; i < end * parts; i++)
    if (output[i] != 0)
      output[i] =
          copysignf(fabsf(output[i]) == call->inner ? levels.inner : levels.outer, output[i]);
}

static ryle_status run(leveller_plan *plan, ryle_stream stream, const leveller_call *call) {
  const leveller_problem *problem = &plan->problem;
  for (int64_t channel = 0; channel < problem->channels; channel++)
    for (int64_t input = 0; input < problem->inputs; input++)
      for (int64_t first = call->first_time; first < call->end_time; first += problem->block_times)
        level_block(problem, call, channel, input, first);
  return RYLE_OK;
}

const leveller_variant leveller_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
