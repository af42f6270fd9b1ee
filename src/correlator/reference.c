/* The correlator's definition. It shares no code with the variants that are checked against it. */
#include "correlator/problem.h"

/* The plan's state is one channel of these, as [input][time]. */
typedef struct {
  float real, imag; /* zero where flagged */
  bool valid;
} decoded_sample;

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

static decoded_sample load(const sample_buffer *buffer, const void *samples, int64_t offset) {
  const sample_format *format = &buffer->format;
  decoded_sample x = {load_value(format, samples, offset + buffer->real_offset), 0, true};
  if (format->parts == 2) x.imag = load_value(format, samples, offset + buffer->imag_offset);
  return x;
}

static void decode_channel(correlator_plan *plan, const ryle_correlator_args *args,
                           int64_t channel) {
  const correlator_problem *problem = &plan->problem;
  const sample_buffer *buffer = &problem->samples;
  decoded_sample *x = plan->state;
  for (int64_t input = 0; input < problem->inputs; input++) {
    int64_t series = series_offset(buffer, channel, input);
    for (int64_t time = args->first_time; time < args->first_time + args->times; time++)
      *x++ = is_flagged(problem, args->flags, channel, input, time)
                 ? (decoded_sample){0}
                 : load(buffer, args->samples, series + axis_offset(buffer, RYLE_TIME, time));
  }
}

/* The sum over time of a conj(b). */
static product_sum sum_products(const decoded_sample *a, const decoded_sample *b, int64_t times,
                                bool integer) {
  product_sum sum = {0};
  for (int64_t t = 0; t < times; t++) {
    double real = (double)a[t].real * b[t].real + (double)a[t].imag * b[t].imag;
    double imag = (double)a[t].imag * b[t].real - (double)a[t].real * b[t].imag;
    sum.value[0] += real;
    sum.value[1] += imag;
    if (integer) {
      sum.whole[0] += (int64_t)real;
      sum.whole[1] += (int64_t)imag;
    }
    sum.count += a[t].valid & b[t].valid;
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
  const decoded_sample *x = plan->state;
  product_sum sum = sum_products(&x[i * args->times], &x[j * args->times], args->times,
                                 problem->samples.format.integer);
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
  for (int64_t channel = 0; channel < plan->problem.channels; channel++) {
    decode_channel(plan, args, channel);
    correlate_channel(plan, args, channel);
  }
  return RYLE_OK;
}

static ryle_status create(correlator_plan *plan) {
  plan->scratch_bytes =
      plan->problem.inputs * plan->problem.times * (int64_t)sizeof(decoded_sample);
  return ryle_alloc(plan->device, plan->scratch_bytes, &plan->state);
}

static void destroy(correlator_plan *plan) { ryle_free(plan->device, plan->state); }

const correlator_variant correlator_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .create = create,
    .destroy = destroy,
    .run = run,
};
