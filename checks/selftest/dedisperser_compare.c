/* A stream's output against the reference's. */
#include "core/arguments.h"
#include "core/integers.h"
#include "selftest/dedisperser.h"

#include <complex.h>
#include <math.h>

/* One value may err by so many times the rms bound, which catches a fault in a few of millions. */
static const double OUTLIER = 8;
static const double MOST_ERROR_BESIDE_TONE = 0.15;

static ryle_status compare_flags(const dedispersing *problem, const dedispersed *got,
                                 const dedispersed *expected) {
  int64_t stride = problem->info.output_times;
  for (int64_t row = 0; row < problem->info.output_flag_bytes / stride; row++)
    for (int64_t t = 0; t < expected->outputs; t++)
      if (got->flags[row * stride + t] != expected->flags[row * stride + t])
        return FAIL(RYLE_DEVICE_FAILED, "flag %" PRId64 " of row %" PRId64 " is %d, not %d", t, row,
                    got->flags[row * stride + t], expected->flags[row * stride + t]);
  return RYLE_OK;
}

static double complex value_at(const dedispersing *problem, const dedispersed *output, int64_t row,
                               int64_t time) {
  int64_t index = row * problem->info.output_times + time;
  if (problem->config.detection != RYLE_VOLTAGES) return output->values[index];
  return output->values[2 * index] + I * output->values[2 * index + 1];
}

static double power(double complex x) { return creal(x) * creal(x) + cimag(x) * cimag(x); }

/* The rms error of the first row, less what lies at the tone's own frequency in each segment. */
static double error_beside_tone(const dedispersing *problem, const dedispersed *got,
                                const dedispersed *expected) {
  int64_t step = problem->info.segment_step;
  double squares = 0;
  for (int64_t first = 0; first < expected->outputs; first += step) {
    int64_t count = min64(step, expected->outputs - first);
    double complex at_tone = 0;
    for (int64_t t = first; t < first + count; t++) {
      double complex error = value_at(problem, got, 0, t) - value_at(problem, expected, 0, t);
      squares += power(error);
      at_tone += error * cexp(-2 * M_PI * I * fmod(TEST_TONE * (double)t, 1));
    }
    squares -= power(at_tone) / (double)count;
  }
  return sqrt(fmax(squares, 0) / (double)expected->outputs);
}

ryle_status compare_dedispersed(const dedispersing *problem, ryle_type precision,
                                const dedispersed *got, const dedispersed *expected) {
  if (got->outputs != expected->outputs || !got->outputs)
    return FAIL(RYLE_DEVICE_FAILED, "it made %" PRId64 " outputs, not %" PRId64, got->outputs,
                expected->outputs);
  TRY(compare_flags(problem, got, expected));
  const ryle_dedisperser_info *info = &problem->info;
  int64_t rows = info->output_flag_bytes / info->output_times * info->products;
  double signal = 0, errors = 0, largest = 0, worst = -1;
  int64_t worst_row = 0, worst_time = 0;
  for (int64_t row = 0; row < rows; row++)
    for (int64_t t = 0; t < expected->outputs; t++) {
      double complex wanted = value_at(problem, expected, row, t);
      double error = power(value_at(problem, got, row, t) - wanted);
      signal += power(wanted);
      errors += error;
      largest = fmax(largest, power(wanted));
      if (!(error <= worst) && !isnan(worst)) worst = error, worst_row = row, worst_time = t;
    }
  double tolerance = dedispersion_tolerance(precision, problem->config.detection);
  double rms = sqrt(signal / (double)(rows * expected->outputs));
  if (!(sqrt(errors) <= tolerance * sqrt(signal)) ||
      sqrt(worst) > tolerance * (OUTLIER * rms + sqrt(largest))) {
    double complex is = value_at(problem, got, worst_row, worst_time);
    double complex wanted = value_at(problem, expected, worst_row, worst_time);
    return FAIL(RYLE_DEVICE_FAILED,
                "the error is %.2g of the rms, and may be %.2g; output %" PRId64 " of row %" PRId64
                " is %.7g%+.7gi, not %.7g%+.7gi",
                sqrt(errors / signal), tolerance, worst_time, worst_row, creal(is), cimag(is),
                creal(wanted), cimag(wanted));
  }
  if (problem->signal != SIGNAL_BESIDE || info->step != 1 ||
      problem->config.detection != RYLE_VOLTAGES)
    return RYLE_OK;
  double beside = error_beside_tone(problem, got, expected);
  if (beside <= MOST_ERROR_BESIDE_TONE) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "away from the tone, the error is %.3g of the noise", beside);
}
