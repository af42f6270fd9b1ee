/* What the CPU variants share. A thread takes one beam and a batch of trials, and goes through the
 * call in tiles of time whose rows and sums stay in its cache. */
#include "core/error.h"
#include "core/integers.h"
#include "searcher/cpu/loops.h"

#include <stdlib.h>
#include <string.h>

enum { TILE_TIMES = 1024, FEWEST_BATCH_TRIALS = 16, MOST_BATCH_TRIALS = 128 };

typedef struct {
  trial_batch batch;
  int64_t *row_starts; /* in a thread's rows, which hold SUBBANDS_AT_ONCE sub-bands at a time */
} cpu_batch;

typedef struct {
  ryle_device *device;
  const search_problem *problem;
  const search_loops *loops;
  cpu_batch *batches;
  int64_t batch_count, threads;
  int16_t *rows;    /* [thread][row_values] */
  unsigned *series; /* [thread][batch_trials][PAST_TIMES + times] */
  int64_t row_values, batch_trials;
} cpu_state;

static int row_times(const subband_row *row, int times) {
  return (int)round_up(times + row->most_lag - row->least_lag, RUN_TIMES);
}

/* Value i of a row belongs to the time first - most_lag + i. */
static void make_rows(const cpu_state *state, const cpu_batch *own, const search_ring *ring,
                      int64_t beam, int64_t subband, int first, int times, int16_t *rows) {
  const search_problem *problem = state->problem;
  const signed char *channels[MOST_SUBBAND_CHANNELS];
  int64_t lowest = subband_start(problem, subband);
  int count = (int)(subband_start(problem, subband + 1) - lowest), starts[MOST_SUBBAND_CHANNELS];
  for (int i = 0; i < count; i++)
    channels[i] =
        ring_row(ring, beam * problem->channels + problem->by_frequency[lowest + i].index);
  for (int32_t r = own->batch.first_rows[subband]; r < own->batch.first_rows[subband + 1]; r++) {
    const subband_row *row = &own->batch.rows[r];
    for (int i = 0; i < count; i++)
      starts[i] = ring_index(ring, first - row->most_lag - row->offsets[i]);
    state->loops->add_channels(channels, starts, count, ring->length, row_times(row, times),
                               rows + own->row_starts[r]);
  }
}

static void dedisperse_tile(const cpu_state *state, const cpu_batch *own, const search_ring *ring,
                            int64_t beam, int first, int16_t *rows, unsigned *series) {
  const trial_batch *batch = &own->batch;
  int64_t subbands = state->problem->subbands;
  int times = (int)min64(TILE_TIMES, ring->times - first);
  for (int64_t lowest = 0; lowest < subbands; lowest += SUBBANDS_AT_ONCE) {
    int count = (int)min64(SUBBANDS_AT_ONCE, subbands - lowest);
    for (int i = 0; i < count; i++)
      make_rows(state, own, ring, beam, lowest + i, first, times, rows);
    for (int64_t trial = 0; trial < batch->trials; trial++) {
      const row_use *uses = &batch->uses[trial * subbands + lowest];
      const int16_t *from[SUBBANDS_AT_ONCE];
      for (int i = 0; i < count; i++)
        from[i] =
            rows + own->row_starts[uses[i].row] + batch->rows[uses[i].row].most_lag - uses[i].lag;
      state->loops->add_rows(from, count, times, lowest > 0,
                             series + trial * (PAST_TIMES + ring->times) + first);
    }
  }
}

static void search_batch(const cpu_state *state, const search_call *call, const cpu_batch *own,
                         const search_ring *ring, int beam) {
  int16_t *rows = state->rows + thread_number() * state->row_values;
  unsigned *values = state->series +
                     thread_number() * state->batch_trials * (PAST_TIMES + call->times) +
                     PAST_TIMES;
  for (int first = 0; first < ring->valid_times; first += TILE_TIMES)
    dedisperse_tile(state, own, ring, beam, first, rows, values);
  int live_channels = count_live_channels(call, ring, beam);
  for (int i = 0; i < own->batch.trials; i++) {
    int trial = (int)own->batch.first_trial + i;
    unsigned *own_values = values + (int64_t)i * (PAST_TIMES + ring->times);
    if (call->series)
      memcpy(call->series + ((int64_t)beam * call->trials + trial) * call->times, own_values,
             (size_t)ring->times * sizeof *values);
    search_series series;
    boxcar_scales scales;
    if (call->threshold > 0 &&
        prepare_series(call, ring, beam, trial, live_channels, own_values, &series, &scales))
      state->loops->search(call, ring, &series, &scales);
  }
}

ryle_status cpu_searcher_run(void *made, ryle_stream stream, const search_call *call,
                             const search_ring rings[MOST_RINGS]) {
  const cpu_state *state = made;
#pragma omp parallel num_threads((int)state->threads)
  {
#pragma omp for schedule(dynamic, 16)
    for (int64_t row = 0; row < (int64_t)call->beams * call->channels; row++)
      append_channel(call, rings, row);
#pragma omp for schedule(dynamic)
    for (int64_t task = 0; task < state->batch_count * call->beams; task++) {
      const cpu_batch *batch = &state->batches[task / call->beams];
      search_batch(state, call, batch, &rings[batch->batch.ring], (int)(task % call->beams));
    }
  }
  return RYLE_OK;
}

static ryle_status place_rows(cpu_state *state, cpu_batch *own) {
  const trial_batch *batch = &own->batch;
  int64_t subbands = state->problem->subbands, used = 0;
  own->row_starts = calloc((size_t)batch->first_rows[subbands], sizeof *own->row_starts);
  if (!own->row_starts) return OUT_OF_MEMORY();
  for (int64_t subband = 0; subband < subbands; subband++) {
    if (subband % SUBBANDS_AT_ONCE == 0) used = 0;
    for (int32_t r = batch->first_rows[subband]; r < batch->first_rows[subband + 1]; r++) {
      own->row_starts[r] = used;
      used += row_times(&batch->rows[r], TILE_TIMES);
    }
    state->row_values = max64(state->row_values, used);
  }
  return RYLE_OK;
}

ryle_status cpu_searcher_create(ryle_device *device, const search_problem *problem,
                                const search_loops *loops, void **made, int64_t *held_bytes) {
  cpu_state *state = *made = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  *state = (cpu_state){.device = device, .problem = problem, .loops = loops};
  /* Larger batches share more rows, but each thread should get a few. */
  int64_t share = divide_up(problem->trial_count * problem->beams, 2 * device->compute_units);
  state->batch_trials = min64(max64(share, FEWEST_BATCH_TRIALS), MOST_BATCH_TRIALS);
  state->batch_trials = min64(state->batch_trials, problem->trial_count);
  state->batches = calloc((size_t)problem->trial_count, sizeof *state->batches);
  if (!state->batches) return OUT_OF_MEMORY();
  for (int64_t trial = 0; trial < problem->trial_count;) {
    cpu_batch *own = &state->batches[state->batch_count++];
    TRY(trial_batch_from(problem, trial, state->batch_trials, &own->batch));
    TRY(place_rows(state, own));
    trial += own->batch.trials;
  }
  state->threads = min64(device->compute_units, state->batch_count * problem->beams);
  TRY(allocate_zeros(device, state->threads * state->row_values, sizeof *state->rows, &state->rows,
                     held_bytes));
  return allocate_zeros(device,
                        state->threads * state->batch_trials * (PAST_TIMES + problem->times),
                        sizeof *state->series, &state->series, held_bytes);
}

void cpu_searcher_destroy(void *made) {
  cpu_state *state = made;
  for (int64_t i = 0; i < state->batch_count; i++) {
    trial_batch_free(&state->batches[i].batch);
    free(state->batches[i].row_starts);
  }
  free(state->batches);
  ryle_free(state->device, state->rows);
  ryle_free(state->device, state->series);
  free(state);
}
