/* The correlator's definition. It shares no code with the variants that are checked against it. */
#include "correlator/problem.h"

typedef struct {
  int64_t whole[2]; /* real and imaginary, for whole-numbered samples */
  double value[2];
  int64_t count;
} product_sum;

static bool is_flagged(const correlator_problem *problem, const uint8_t *flags, int64_t channel,
                       int64_t input, int64_t time) {
  int64_t row = channel / problem->flag_channels * problem->inputs + input;
  return flags && flags[row * problem->flag_blocks + time / problem->flag_times];
}

static void load(const sample_buffer *buffer, const void *samples, int64_t offset, double x[2]) {
  const sample_format *format = &buffer->format;
  x[0] = load_value(format, samples, offset + buffer->real_offset);
  x[1] = format->parts == 2 ? load_value(format, samples, offset + buffer->imag_offset) : 0;
}

/* The sum over time of x[i] conj(x[j]). */
static product_sum sum_products(const correlator_problem *problem, const ryle_correlator_args *args,
                                int64_t channel, int64_t i, int64_t j) {
  const sample_buffer *buffer = &problem->samples;
  int64_t series_i = series_offset(buffer, channel, i),
          series_j = series_offset(buffer, channel, j);
  product_sum sum = {0};
  for (int64_t time = args->first_time; time < args->first_time + args->times; time++) {
    if (is_flagged(problem, args->flags, channel, i, time) ||
        is_flagged(problem, args->flags, channel, j, time))
      continue;
    int64_t offset = axis_offset(buffer, RYLE_TIME, time);
    double a[2], b[2];
    load(buffer, args->samples, series_i + offset, a);
    load(buffer, args->samples, series_j + offset, b);
    double product[2] = {a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]};
    for (int part = 0; part < 2; part++) {
      sum.value[part] += product[part];
      if (buffer->format.integer) sum.whole[part] += (int64_t)product[part];
    }
    sum.count++;
  }
  return sum;
}

/* Returns whether an integer sum wrapped. */
static bool store_part(ryle_type type, void *sums, int64_t index, int64_t whole, double value,
                       bool add) {
  int32_t *int32 = sums;
  int64_t *int64 = sums;
  float *float32 = sums;
  double *float64 = sums;
  switch (type) {
  case RYLE_CI32: return __builtin_add_overflow(add ? int32[index] : 0, whole, &int32[index]);
  case RYLE_CI64: return __builtin_add_overflow(add ? int64[index] : 0, whole, &int64[index]);
  case RYLE_CF32: float32[index] = (add ? float32[index] : 0) + (float)value; return false;
  default: float64[index] = (add ? float64[index] : 0) + value; return false;
  }
}

/* Makes visibility `index` of a channel the sum of x[i] conj(x[j]). */
static void correlate_pair(correlator_plan *plan, const ryle_correlator_args *args, int64_t channel,
                           int64_t index, int64_t i, int64_t j) {
  const correlator_problem *problem = &plan->problem;
  product_sum sum = sum_products(problem, args, channel, i, j);
  for (int part = 0; part < 2; part++)
    if (store_part(problem->sum_type, args->visibilities,
                   2 * (channel * problem->visibilities + index) + part, sum.whole[part],
                   sum.value[part], args->add))
      *plan->overflowed = 1;
  if (args->counts && channel % problem->flag_channels == 0) {
    int64_t *count =
        &args->counts[channel / problem->flag_channels * problem->visibilities + index];
    *count = (args->add ? *count : 0) + sum.count;
  }
}

static void correlate_channel(correlator_plan *plan, const ryle_correlator_args *args,
                              int64_t channel) {
  const correlator_problem *problem = &plan->problem;
  bool swapped = problem->conjugation == RYLE_CONJUGATE_LO;
  int64_t pols = problem->polarizations, index = 0;
  if (problem->products == RYLE_MATRIX) {
    for (int64_t i = 0; i < problem->inputs; i++)
      for (int64_t j = 0; j < problem->inputs; j++)
        correlate_pair(plan, args, channel, index++, swapped ? j : i, swapped ? i : j);
    return;
  }
  for (int64_t hi = 0; hi < problem->receivers; hi++)
    for (int64_t lo = 0; lo <= hi; lo++)
      for (int64_t p = 0; p < pols; p++)
        for (int64_t q = 0; q < pols; q++)
          if (p == q || problem->products != RYLE_PARALLEL)
            correlate_pair(plan, args, channel, index++, (swapped ? hi : lo) * pols + p,
                           (swapped ? lo : hi) * pols + q);
}

static ryle_status run(correlator_plan *plan, ryle_stream stream,
                       const ryle_correlator_args *args) {
  for (int64_t channel = 0; channel < plan->problem.channels; channel++)
    correlate_channel(plan, args, channel);
  return RYLE_OK;
}

const correlator_variant correlator_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
