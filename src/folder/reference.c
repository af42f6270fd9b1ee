/* The folder's definition: each unflagged sample is added to the bin floor(bins frac(phase)), where
 * the phase is the model's at the sample's time less its channel's delay. */
#include "folder/problem.h"

static void fold_channel(const folder_span *span, int64_t receiver, int64_t channel) {
  const folder_problem *problem = &span->problem;
  const uint8_t *flags = flag_row(span, receiver, channel);
  const double *coefficients = channel_coefficients(&span->model, channel);
  for (int64_t t = 0; t < span->times; t++) {
    int64_t sample = span->position + t;
    double seconds =
        model_seconds(&span->model, sample, problem->sample_seconds, channel_delay(span, channel));
    fold_place place =
        place_of(span, sample, model_turns(coefficients, span->model.terms, seconds));
    if (place.slot < 0 || (flags && flags[t])) continue;
    int weight = sample_weight(problem, weight_row(span, receiver, channel), t);
    if (!weight) continue;
    span->counts[count_index(problem, place, receiver, channel)] += (unsigned)weight;
    for (int64_t product = 0; product < problem->products; product++)
      span->sums[sum_index(problem, place, receiver, product, channel)] +=
          (double)weight * sample_row(span, receiver, product, channel)[t];
  }
}

static ryle_status run(void *state, ryle_stream stream, const folder_span *span) {
  for (int64_t receiver = 0; receiver < span->problem.receivers; receiver++)
    for (int64_t channel = 0; channel < span->problem.channels; channel++)
      fold_channel(span, receiver, channel);
  return RYLE_OK;
}

const folder_variant folder_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
