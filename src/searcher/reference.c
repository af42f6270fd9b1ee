/* The definition of the searcher:
 *
 *   series[trial][t] = the sum over channels of samples[channel][t - lag(trial, channel)]
 *
 * subbands.c has the lags, and boxcars_abi.h the search of a series. */
#include "core/error.h"
#include "searcher/problem.h"

#include <stdlib.h>
#include <string.h>

static inline void decimate(const signed char *restrict from, int decimation,
                            signed char *restrict to) {
  float scale = decimation_scale(decimation);
  for (int t = 0; t < RYLE_SEARCH_TIME_STEP; t++) {
    int sum = 0;
    for (int i = 0; i < decimation; i++) sum += from[t * decimation + i];
    to[t] = decimated(sum, scale);
  }
}

void append_channel(const search_call *call, const search_ring rings[MOST_RINGS], int64_t row) {
  const signed char *samples = call->samples + row * call->times;
  for (int t = 0; t < call->times && call->last_live[row] != call->number; t++)
    if (samples[t]) call->last_live[row] = call->number;
  for (const search_ring *ring = rings; ring < rings + MOST_RINGS; ring++) {
    if (!ring->samples) continue;
    signed char *past = ring_row(ring, row);
    for (int t = 0; t < ring->times; t += RYLE_SEARCH_TIME_STEP) {
      const signed char *from = samples + t * ring->decimation;
      signed char *to = past + ring_index(ring, t);
      switch (ring->decimation) { /* constants let the compiler use vectors */
      case 1: memcpy(to, from, RYLE_SEARCH_TIME_STEP); break;
      case 2: decimate(from, 2, to); break;
      case 4: decimate(from, 4, to); break;
      case 8: decimate(from, 8, to); break;
      default: decimate(from, ring->decimation, to);
      }
    }
    memcpy(past + ring->length, past, RING_MIRROR);
  }
}

bool prepare_series(const search_call *call, const search_ring *ring, int beam, int trial,
                    int live_channels, unsigned *values, search_series *series,
                    boxcar_scales *scales) {
  *series = series_at(call, ring, beam, trial, live_channels, values);
  unsigned *kept = call->past_sums + series->row * KEPT_SUMS, sum = kept[0];
  int times = ring->times;
  for (int i = 0; i < KEPT_SUMS; i++) values[kept_time(i)] = kept[i];
  for (int t = 0; t < times; t++) values[t] = sum += values[t];
  for (int i = 0; i < KEPT_SUMS; i++) kept[i] = values[times + kept_time(i)];
  if (!is_searchable(series)) return false;
  float powers[WIDTHS] = {0};
  for (int index = 0; index < ring->widths; index++)
    powers[index] = measure_noise(call, ring, series, index);
  find_scales(call, ring, series, powers, scales);
  return true;
}

typedef struct {
  const search_problem *problem;
  int64_t *lags;
  unsigned *values; /* [PAST_TIMES + times] */
} reference_state;

static void search_trial(const reference_state *state, const search_call *call,
                         const search_ring *ring, int beam, int trial) {
  unsigned *values = state->values + PAST_TIMES;
  memset(values, 0, (size_t)ring->times * sizeof *values);
  for (int channel = 0; channel < call->channels; channel++) {
    const signed char *past = ring_row(ring, (int64_t)beam * call->channels + channel);
    for (int t = 0; t < ring->times; t++)
      values[t] += (unsigned)(int)past[ring_index(ring, t - (int)state->lags[channel])];
  }
  if (call->series)
    memcpy(call->series + ((int64_t)beam * call->trials + trial) * call->times, values,
           (size_t)ring->times * sizeof *values);
  if (call->threshold == 0) return;
  search_series series;
  boxcar_scales scales;
  int live_channels = count_live_channels(call, ring, beam);
  if (!prepare_series(call, ring, beam, trial, live_channels, values, &series, &scales)) return;
  for (int start = 0; start < series.end; start += SEGMENT)
    search_segment(call, ring, &series, &scales, start);
}

static ryle_status run(void *made, ryle_stream stream, const search_call *call,
                       const search_ring rings[MOST_RINGS]) {
  const reference_state *state = made;
  for (int64_t row = 0; row < (int64_t)call->beams * call->channels; row++)
    append_channel(call, rings, row);
  for (int trial = 0; trial < call->trials; trial++) {
    trial_lags(state->problem, trial, state->lags);
    for (int beam = 0; beam < call->beams; beam++)
      search_trial(state, call, &rings[ring_number(&state->problem->trials[trial])], beam, trial);
  }
  return RYLE_OK;
}

static ryle_status create(ryle_device *device, const search_problem *problem, void **made,
                          int64_t *held_bytes) {
  reference_state *state = *made = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  state->problem = problem;
  state->lags = calloc((size_t)problem->channels, sizeof *state->lags);
  state->values = calloc((size_t)(PAST_TIMES + problem->times), sizeof *state->values);
  return state->lags && state->values ? RYLE_OK : OUT_OF_MEMORY();
}

static void destroy(void *made) {
  reference_state *state = made;
  free(state->lags);
  free(state->values);
  free(state);
}

const searcher_variant searcher_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .create = create,
    .destroy = destroy,
    .run = run,
};
