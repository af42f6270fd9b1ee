/* The CUDA variant. It takes the trials in batches, and the beams in groups, whose rows and series
 * fit in its scratch memory. */
#include "device/cuda.h"

#include "core/error.h"
#include "core/integers.h"
#include "searcher/cuda/tables.h"

#include <stdlib.h>

enum { ELEMENT_BYTES = 8, MOST_BATCH_TRIALS = 2048 };
/* Rows and series may each take this much, or four times what a beam's input does. */
static const int64_t SCRATCH_BYTES = 256 << 20, MOST_SCRATCH_BYTES = INT64_C(1) << 33;

typedef struct {
  ryle_device *device;
  cuda_module *module;
  cuda_kernel append, rows, sum, boxcars;
  batch_tables *batches;
  int64_t batch_count, beams_at_once;
  void *elements;
  unsigned *sums;
} cuda_state;

static ryle_status load_kernels(cuda_state *state, const search_problem *problem) {
  int stage_bytes = STAGE_GRANULES * GRANULE * ELEMENT_BYTES;
  /* Two blocks of search_sum share a multiprocessor. */
  int stages =
      state->device->architecture >= 80 && state->device->shared_bytes >= 6 * stage_bytes ? 3 : 2;
  kernel_constants constants = {0};
  define_integer(&constants, "SUBBANDS", problem->subbands);
  define_integer(&constants, "SUBBAND_CHANNELS", divide_up(problem->channels, problem->subbands));
  define_integer(&constants, "STAGES", stages);
  TRY(cuda_module_load(state->device, "searcher/cuda/kernels.cu", &constants, NULL,
                       &state->module));
  TRY(cuda_kernel_find(state->module, "search_append", SEARCH_THREADS, 0, &state->append));
  TRY(cuda_kernel_find(state->module, "search_rows", SEARCH_THREADS, 0, &state->rows));
  TRY(cuda_kernel_find(state->module, "search_boxcars", SEARCH_THREADS, 0, &state->boxcars));
  return cuda_kernel_find(state->module, "search_sum", 32 * SUM_WARPS, stages * stage_bytes,
                          &state->sum);
}

static int64_t sum_count(const search_problem *problem, int64_t trials, int ring) {
  return problem->threshold > 0 ? trials * (PAST_TIMES + (problem->times >> ring)) : 0;
}

/* Takes as many trials as have room. */
static ryle_status add_batch(cuda_state *state, const search_problem *problem, int64_t first_trial,
                             int64_t room, int64_t *held_bytes) {
  trial_batch batch;
  ryle_status status = trial_batch_from(problem, first_trial, MOST_BATCH_TRIALS, &batch);
  while (!status && batch.trials > 1 &&
         (count_elements(problem, &batch) * ELEMENT_BYTES > room ||
          sum_count(problem, batch.trials, batch.ring) * (int64_t)sizeof *state->sums > room)) {
    int64_t fewer = batch.trials / 2;
    trial_batch_free(&batch);
    status = trial_batch_from(problem, first_trial, fewer, &batch);
  }
  if (!status && count_elements(problem, &batch) * ELEMENT_BYTES > MOST_SCRATCH_BYTES)
    status = FAIL(RYLE_UNSUPPORTED, "a call has too many channels and times for one GPU");
  if (!status)
    status = batch_tables_from(state->device, problem, &batch,
                               &state->batches[state->batch_count++], held_bytes);
  trial_batch_free(&batch);
  return status;
}

static ryle_status create(ryle_device *device, const search_problem *problem, void **made,
                          int64_t *held_bytes) {
  cuda_state *state = *made = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  state->device = device;
  TRY(load_kernels(state, problem));
  state->batches = calloc((size_t)problem->trial_count, sizeof *state->batches);
  if (!state->batches) return OUT_OF_MEMORY();
  int64_t room =
      min64(max64(SCRATCH_BYTES, 4 * problem->channels * problem->times), MOST_SCRATCH_BYTES);
  int64_t elements = 1, sums = 0;
  for (int64_t trial = 0; trial < problem->trial_count;) {
    TRY(add_batch(state, problem, trial, room, held_bytes));
    const batch_tables *batch = &state->batches[state->batch_count - 1];
    elements = max64(elements, batch->elements);
    sums = max64(sums, sum_count(problem, batch->trials, batch->ring));
    trial += batch->trials;
  }
  int64_t beam_bytes = max64(elements * ELEMENT_BYTES, sums * (int64_t)sizeof *state->sums);
  state->beams_at_once = min64(max64(SCRATCH_BYTES / max64(beam_bytes, 1), 1), problem->beams);
  /* The last tile of time, and the last granule, may reach past the last row. */
  int64_t overrun = 32 * SUM_RUNS + GRANULE;
  TRY(allocate_zeros(device, state->beams_at_once * elements + overrun, ELEMENT_BYTES,
                     &state->elements, held_bytes));
  if (!sums) return RYLE_OK;
  return allocate_zeros(device, state->beams_at_once * sums, sizeof *state->sums, &state->sums,
                        held_bytes);
}

static void destroy(void *made) {
  cuda_state *state = made;
  for (int64_t i = 0; i < state->batch_count; i++)
    batch_tables_free(state->device, &state->batches[i]);
  free(state->batches);
  ryle_free(state->device, state->elements);
  ryle_free(state->device, state->sums);
  cuda_module_free(state->module);
  free(state);
}

static ryle_status run_batch(const cuda_state *state, ryle_stream stream, const search_call *call,
                             const search_ring *ring, const batch_tables *batch, int first_beam) {
  int64_t beams = min64(state->beams_at_once, call->beams - first_beam);
  rows_args rows = {*ring,           batch->jobs,     batch->groups,  batch->layouts,
                    state->elements, batch->elements, call->channels, first_beam};
  TRY(cuda_launch(&state->rows, stream, (cuda_grid){batch->job_count, beams, 1}, &rows));
  sum_args sum = {batch->tiles,    batch->granules, batch->places,
                  state->elements, batch->elements, .quarter = ring->times / 4};
  if (call->series) {
    sum.trial_pitch = call->times;
    sum.beam_pitch = call->trials * sum.trial_pitch;
    sum.series = call->series + first_beam * sum.beam_pitch + batch->first_trial * sum.trial_pitch;
  } else {
    sum.trial_pitch = PAST_TIMES + ring->times;
    sum.beam_pitch = batch->trials * sum.trial_pitch;
    sum.series = (int *)state->sums + PAST_TIMES;
  }
  /* Neighbouring blocks have neighbouring trials, which find each other's rows in the cache. */
  cuda_grid grid = {batch->tile_count, divide_up(sum.quarter, 32 * SUM_RUNS), beams};
  TRY(cuda_launch(&state->sum, stream, grid, &sum));
  if (call->threshold == 0) return RYLE_OK;
  boxcar_args boxcars = {*call,           *ring,       sum.series, sum.beam_pitch,
                         sum.trial_pitch, state->sums, first_beam, (int)batch->first_trial};
  return cuda_launch(&state->boxcars, stream, (cuda_grid){batch->trials, beams, 1}, &boxcars);
}

static ryle_status run(void *made, ryle_stream stream, const search_call *call,
                       const search_ring rings[MOST_RINGS]) {
  const cuda_state *state = made;
  for (const search_ring *ring = rings; ring < rings + MOST_RINGS; ring++) {
    if (!ring->length) continue;
    cuda_grid grid = {(int64_t)call->beams * call->channels,
                      divide_up(call->times, 64 * SEARCH_THREADS), 1};
    TRY(cuda_launch(&state->append, stream, grid, &(append_args){*call, *ring}));
  }
  for (const batch_tables *batch = state->batches; batch < state->batches + state->batch_count;
       batch++)
    for (int beam = 0; beam < call->beams; beam += (int)state->beams_at_once)
      TRY(run_batch(state, stream, call, &rings[batch->ring], batch, beam));
  return RYLE_OK;
}

const searcher_variant searcher_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .run = run,
};
