#include "pipeline/visibilities.h"

#include "core/arguments.h"

#include <math.h>
#include <stdlib.h>

ryle_status visibilities_init(visibilities *view, const flow_format *input, const float *gains,
                              int64_t average) {
  ryle_shape shape = input->shape;
  if (average < 1 || shape.channels % average)
    return FAIL(RYLE_INVALID, "average is %" PRId64 "; it must divide the %" PRId64 " channels",
                average, shape.channels);
  *view = (visibilities){.input = input,
                         .gains = gains,
                         .average = average,
                         .channels = shape.channels / average,
                         .baselines = shape.receivers * (shape.receivers + 1) / 2,
                         .products = shape.polarizations * shape.polarizations};
  view->factors = calloc((size_t)(shape.channels * input_count(shape)), sizeof *view->factors);
  return view->factors ? RYLE_OK : OUT_OF_MEMORY();
}

void visibilities_free(visibilities *view) { free(view->factors); }

void visibilities_set_gains(visibilities *view, const float *gains) {
  view->gains = gains;
  view->has_factors = false;
}

void visibilities_show(visibilities *view, const integration *sums) {
  bool unchanged = view->has_factors && !sums->scales;
  view->has_factors = true;
  view->sums = sums;
  int64_t inputs = input_count(view->input->shape), channels = view->input->shape.channels;
  for (int64_t i = 0; !unchanged && i < inputs * channels; i++) {
    double complex gain = view->gains ? view->gains[2 * i] + view->gains[2 * i + 1] * I : 1;
    double level = view->input->level / (sums->scales ? sums->scales[i] : 1);
    view->factors[i % channels * inputs + i / channels] = gain != 0 ? level / gain : 0;
  }
}

static void add_channel(const visibilities *view, int64_t channel, int64_t lo, int64_t hi,
                        baseline_sums *total) {
  const integration *sums = view->sums;
  int64_t pols = view->input->shape.polarizations, baseline = hi * (hi + 1) / 2 + lo;
  const double complex *factors = view->factors + channel * input_count(view->input->shape);
  int64_t first = (channel * view->baselines + baseline) * view->products;
  const int64_t *counts = sums->counts;
  if (counts)
    counts += (channel / view->input->flag_channels * view->baselines + baseline) * view->products;
  for (int64_t p = 0, product = 0; p < pols; p++)
    for (int64_t q = 0; q < pols; q++, product++) {
      double complex factor = factors[lo * pols + p] * conj(factors[hi * pols + q]);
      if (factor == 0) continue;
      double complex sum = load_sum(sums->sums, sums->sum_type, first + product);
      /* Conjugating both voltages conjugates each product where it is: xy stays xy. */
      sum = factor * (view->input->lower ? conj(sum) : sum);
      total->sums[product] += lo == hi && p == q ? creal(sum) : sum;
      total->counts[product] += sums->clean_spectra + (counts ? counts[product] : 0);
    }
}

baseline_sums visibilities_at(const visibilities *view, int64_t channel, int64_t lo, int64_t hi,
                              tally *seen) {
  baseline_sums total = {0};
  for (int64_t k = 0; k < view->average; k++)
    add_channel(view, channel * view->average + k, lo, hi, &total);
  for (int64_t product = 0; product < view->products; product++) {
    seen->valid += (double)total.counts[product];
    seen->not_finite += !isfinite(creal(total.sums[product]) + cimag(total.sums[product]));
    seen->offered += (double)view->average * (double)view->sums->spectra;
  }
  return total;
}

void visibilities_add_tally(visibilities *view, tally seen) {
#pragma omp critical
  {
    view->total.valid += seen.valid;
    view->total.offered += seen.offered;
    view->total.not_finite += seen.not_finite;
  }
}
