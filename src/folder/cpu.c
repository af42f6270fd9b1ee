/* The CPU variant. A piece of time is cut into runs of one bin, which serve every channel with the
 * same delay, and each run is summed in registers. */
#include "core/integers.h"
#include "folder/problem.h"

enum { PIECE = 1024, TASK_CHANNELS = 8 };

typedef struct {
  int count;
  int starts[PIECE + 1];
  fold_place places[PIECE];
} run_list;

static void find_runs(const folder_span *span, int64_t first, int times, int64_t channel,
                      run_list *runs) {
  const phase_model *model = &span->model;
  const double *coefficients = channel_coefficients(model, channel);
  double delay = channel_delay(span, channel), seconds[PIECE], turns[PIECE];
  int64_t sample = span->position + first;
  for (int t = 0; t < times; t++) {
    seconds[t] = model_seconds(model, sample + t, span->problem.sample_seconds, delay);
    turns[t] = 0;
  }
  for (int64_t k = model->terms - 1; k >= 0; k--)
    for (int t = 0; t < times; t++) turns[t] = turns[t] * seconds[t] + coefficients[k];
  fold_place latest = {0, -1};
  runs->count = 0;
  for (int t = 0; t < times; t++) {
    fold_place place = place_of(span, sample + t, turns[t]);
    if (place.bin == latest.bin && place.slot == latest.slot) continue;
    runs->starts[runs->count] = t;
    runs->places[runs->count++] = latest = place;
  }
  runs->starts[runs->count] = times;
}

static double sum_of(const float *values, const uint8_t *flags, int first, int end) {
  double sum = 0;
  if (flags)
    for (int t = first; t < end; t++) sum += flags[t] ? 0 : values[t];
  else
    for (int t = first; t < end; t++) sum += values[t];
  return sum;
}

static void add_runs(const folder_span *span, int64_t receiver, int64_t channel, int64_t first,
                     const run_list *runs) {
  const folder_problem *problem = &span->problem;
  const uint8_t *flags = span->flags ? flag_row(span, receiver, channel) + first : NULL;
  for (int i = 0; i < runs->count; i++) {
    fold_place place = runs->places[i];
    int start = runs->starts[i], end = runs->starts[i + 1], kept = end - start;
    if (place.slot < 0) continue;
    for (int t = start; flags && t < end; t++) kept -= flags[t] != 0;
    span->counts[count_index(problem, place, receiver, channel)] +=
        (unsigned)(kept * problem->weight_steps);
    for (int64_t product = 0; product < problem->products; product++)
      span->sums[sum_index(problem, place, receiver, product, channel)] +=
          (double)problem->weight_steps *
          sum_of(sample_row(span, receiver, product, channel) + first,
                 kept < end - start ? flags : NULL, start, end);
  }
}

static void add_weighted_runs(const folder_span *span, int64_t receiver, int64_t channel,
                              int64_t first, const run_list *runs) {
  const folder_problem *problem = &span->problem;
  const uint8_t *flags = flag_row(span, receiver, channel);
  const float *given = weight_row(span, receiver, channel);
  int weights[PIECE];
  for (int t = 0; t < runs->starts[runs->count]; t++)
    weights[t] = flags && flags[first + t] ? 0 : sample_weight(problem, given, first + t);
  for (int i = 0; i < runs->count; i++) {
    fold_place place = runs->places[i];
    if (place.slot < 0) continue;
    for (int64_t product = 0; product < problem->products; product++) {
      const float *values = sample_row(span, receiver, product, channel) + first;
      double sum = 0;
      int count = 0;
      for (int t = runs->starts[i]; t < runs->starts[i + 1]; t++) {
        sum += weights[t] ? (double)weights[t] * values[t] : 0;
        count += weights[t];
      }
      span->sums[sum_index(problem, place, receiver, product, channel)] += sum;
      if (!product) span->counts[count_index(problem, place, receiver, channel)] += (unsigned)count;
    }
  }
}

static void fold_channels(const folder_span *span, int64_t receiver, int64_t first_channel) {
  int64_t end = min64(first_channel + TASK_CHANNELS, span->problem.channels);
  run_list runs;
  for (int64_t first = 0; first < span->times; first += PIECE)
    for (int64_t channel = first_channel; channel < end; channel++) {
      if (channel == first_channel || span->model.channels ||
          span->delays[channel] != span->delays[channel - 1])
        find_runs(span, first, (int)min64(PIECE, span->times - first), channel, &runs);
      (span->weights ? add_weighted_runs : add_runs)(span, receiver, channel, first, &runs);
    }
}

static ryle_status run(void *state, ryle_stream stream, const folder_span *span) {
  int64_t groups = divide_up(span->problem.channels, TASK_CHANNELS);
#pragma omp parallel for schedule(guided)
  for (int64_t task = 0; task < span->problem.receivers * groups; task++)
    fold_channels(span, task / groups, task % groups * TASK_CHANNELS);
  return RYLE_OK;
}

const folder_variant folder_cpu = {.traits = {.name = "cpu", .kind = RYLE_CPU}, .run = run};
