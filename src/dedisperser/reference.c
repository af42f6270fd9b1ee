/* The dedisperser's definition, in double precision. For a segment x of N samples, and an output
 * channel of M bins round bin c, at the sky frequency f0:
 *
 *   X[k] = the sum over n of x[n] exp(-2 pi i k n / N)
 *   y[m] = the sum over -M / 2 <= b < M / 2 of X[c + b] H(b) exp(2 pi i b m / M) / sqrt(N M)
 *   H(b) = exp(-2 pi i K DM f^2 / (f0^2 (f0 + f))),  f = b rate / N
 *
 * chirp_turns has H, with the fraction of the channel's delay if the channels are aligned. */
#include "core/error.h"
#include "core/fourier.h"
#include "dedisperser/cpu/carryover.h"

typedef struct {
  double complex *forward_roots, *inverse_roots;
  double complex *values;      /* what a transform takes */
  double complex *spectra[2];  /* of each polarisation */
  double complex *voltages[2]; /* the second stays 0 with one polarisation */
} reference;

static double complex sample(const dedisperser_problem *problem, const dedisperser_span *span,
                             int64_t series, int64_t start, int64_t relative) {
  const sample_buffer *buffer = &problem->samples;
  const uint8_t *flags = series_flags(problem, span, series);
  int64_t time = span->first_time + relative;
  double parts[2] = {0, 0};
  if (relative < 0) {
    const float *slot = history_slot(problem, span, series, relative);
    for (int part = 0; part < buffer->format.parts && !holds_lost(slot); part++)
      parts[part] = slot[part];
  } else if (relative < span->times && !(flags && flags[time / problem->flag_times])) {
    int64_t at = start + axis_offset(buffer, RYLE_TIME, time);
    parts[0] = load_value(&buffer->format, span->samples, at + buffer->real_offset);
    if (!problem->real)
      parts[1] = load_value(&buffer->format, span->samples, at + buffer->imag_offset);
  }
  return parts[0] + I * (problem->lower_sideband ? -parts[1] : parts[1]);
}

static void dedisperse(const dedisperser_problem *problem, const reference *state, int64_t pol,
                       const chirp_terms *chirp, int64_t centre) {
  for (int index = 0; index < problem->bins; index++) {
    int bin = signed_bin(index, (int)problem->bins);
    state->values[index] = state->spectra[pol][(centre + bin + problem->length) % problem->length] *
                           turn(chirp_turns(chirp, bin)) * problem->gain;
  }
  plain_transform(state->values, problem->bins, 1, state->inverse_roots, state->voltages[pol]);
}

static double detect(const dedisperser_problem *problem, double complex x, double complex y,
                     int64_t product) {
  double xx = creal(conj(x) * x), yy = creal(conj(y) * y);
  double complex xy = conj(x) * y;
  const double stokes[] = {xx + yy, xx - yy, 2 * creal(xy), 2 * cimag(xy)};
  const double coherency[] = {xx, yy, creal(xy), cimag(xy)};
  return (problem->detection == RYLE_COHERENCY ? coherency : stokes)[product];
}

static void store(const dedisperser_problem *problem, const reference *state, int64_t product,
                  float *output) {
  for (int64_t t = 0; t < problem->segment_outputs; t++) {
    int64_t first = problem->lead + t * problem->integration;
    if (problem->detection == RYLE_VOLTAGES) {
      output[2 * t] = (float)creal(state->voltages[product][first]);
      output[2 * t + 1] = (float)cimag(state->voltages[product][first]);
      continue;
    }
    double sum = 0;
    for (int64_t m = first; m < first + problem->integration; m++)
      sum += detect(problem, state->voltages[0][m], state->voltages[1][m], product);
    output[t] = (float)sum;
  }
}

static void run_segment(const dedisperser_plan *plan, const dedisperser_span *span, int64_t input,
                        int64_t receiver, int64_t segment) {
  const dedisperser_problem *problem = &plan->problem;
  const ryle_shape *shape = &problem->samples.shape;
  const reference *state = plan->state;
  for (int64_t pol = 0; pol < shape->polarizations; pol++) {
    int64_t series = (input * shape->receivers + receiver) * shape->polarizations + pol;
    int64_t start = series_start(problem, series);
    for (int64_t n = 0; n < problem->length; n++)
      state->values[n] =
          sample(problem, span, series, start, span->start + segment * problem->segment_step + n);
    plain_transform(state->values, problem->length, 1, state->forward_roots, state->spectra[pol]);
  }
  for (int64_t dm = 0; dm < problem->dm_count; dm++)
    for (int64_t part = 0; part < problem->channels; part++) {
      int64_t channel = input * problem->channels + part;
      for (int64_t pol = 0; pol < shape->polarizations; pol++)
        dedisperse(problem, state, pol, &span->chirps[dm * problem->output_channels + channel],
                   problem->first_centre + part * problem->centre_step);
      for (int64_t product = 0; product < problem->products; product++)
        store(problem, state, product,
              segment_output(problem, span, dm, receiver, product, channel, segment));
    }
}

static ryle_status run(dedisperser_plan *plan, ryle_stream stream, const dedisperser_span *span) {
  const ryle_shape *shape = &plan->problem.samples.shape;
  for (int64_t input = 0; input < shape->channels; input++)
    for (int64_t receiver = 0; receiver < shape->receivers; receiver++)
      for (int64_t segment = 0; segment < span->segments; segment++)
        run_segment(plan, span, input, receiver, segment);
  return RYLE_OK;
}

static ryle_status create(dedisperser_plan *plan) {
  int64_t length = plan->problem.length, bins = plan->problem.bins;
  int64_t values = 4 * length + 3 * bins;
  TRY(dedisperser_allocate(plan, 1, sizeof(reference) + (size_t)values * sizeof(double complex),
                           &plan->state));
  reference *state = plan->state;
  double complex *longer = (double complex *)(state + 1), *shorter = longer + 4 * length;
  *state = (reference){.forward_roots = longer,
                       .inverse_roots = shorter,
                       .values = longer + length,
                       .spectra = {longer + 2 * length, longer + 3 * length},
                       .voltages = {shorter + bins, shorter + 2 * bins}};
  for (int64_t j = 0; j < length; j++) state->forward_roots[j] = turn(-(double)j / (double)length);
  for (int64_t j = 0; j < bins; j++) state->inverse_roots[j] = turn((double)j / (double)bins);
  return RYLE_OK;
}

static void destroy(dedisperser_plan *plan) { ryle_free(plan->device, plan->state); }

const dedisperser_variant dedisperser_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .precision = RYLE_CF64,
    .create = create,
    .destroy = destroy,
    .run = run,
    .carryover = &dedisperser_cpu_carryover,
};
