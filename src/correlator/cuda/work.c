/* Cutting a correlation into batches of channels, splits of time, and tiles. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

#include <math.h>

static const int64_t MOST_BATCH_BYTES = INT64_C(1) << 31;

enum {
  /* Tensor cores truncate their fp32 sums, which loses 3e-5 of the power in this many times. */
  FLOAT_RUN_TIMES = 3072,
  /* More additions than this to an fp32 output would add a rounding error of their own. */
  MOST_FLOAT_RUNS = 64,
  /* Columns of tiles that go down the rows together. The L2 cache must hold their samples. */
  BAND_TILES = 16,
  /* In the time of one stage: the cost of starting and storing a tile, and the bytes moved. */
  TILE_OVERHEAD_STAGES = 6,
  BYTES_PER_STAGE = 1500000,
};

/* The number of splits that finishes soonest, given that thread blocks run in waves. */
static int64_t choose_splits(int64_t tiles, int64_t stages, int64_t sum_bytes, int64_t slots) {
  int64_t best = 1;
  double least = INFINITY;
  for (int64_t splits = 1; splits <= min64(stages, 2 * slots); splits++) {
    if (splits > 1 && splits * sum_bytes > MOST_BATCH_BYTES / 8) break;
    double waves = (double)divide_up(tiles * splits, slots);
    double cost = waves * (double)(divide_up(stages, splits) + TILE_OVERHEAD_STAGES);
    if (splits > 1)
      cost += TILE_OVERHEAD_STAGES + (double)(2 * splits * sum_bytes) / BYTES_PER_STAGE;
    if (cost < least) {
      least = cost;
      best = splits;
    }
  }
  return best;
}

void plan_work(const correlator_problem *problem, const ryle_device *device,
               const kernel_design *design, work_plan *work) {
  /* The copy engine reads inputs in pairs, and would read past the end of an odd number. */
  int64_t padded_inputs = round_up(problem->inputs, design->uses_copy_engine ? 2 : 1);
  int64_t across = divide_up(problem->inputs, design->tile_inputs);
  int64_t tiles = across * (across + 1) / 2, lone_tiles = (across + 1) / 2;
  int64_t stage_times = (int64_t)design->stage_blocks * design->block_times;
  *work = (work_plan){
      .reads_in_place = design->reads_any_samples ||
                        (design->operand.keeps_codes && is_blocked(&problem->samples) &&
                         padded_inputs == problem->inputs),
      .padded_inputs = padded_inputs,
      .row_inputs = design->uses_copy_engine && padded_inputs % 4 == 0 ? 4 : 2,
      .time_blocks = divide_up(problem->times, design->block_times),
      .batch_channels = problem->channels,
      /* 65,535 products of -128 - 128i are the most that int32 holds. */
      .run_stages = (design->operand.whole ? 65535 : FLOAT_RUN_TIMES) / stage_times,
      .tiles_across = across,
      .tile_list_length = 2 * tiles,
      .first_slice_tiles = tiles + lone_tiles,
  };
  work->repacks = !work->reads_in_place || (problem->flag_times && !design->reads_any_samples);
  if (work->repacks) {
    int64_t most = max64(MOST_BATCH_BYTES / (work->time_blocks * padded_inputs * 32), 1);
    work->batch_channels = divide_up(problem->channels, divide_up(problem->channels, most));
  }
  int64_t stages = divide_up(problem->times, stage_times);
  int64_t wide_sum_bytes = work->batch_channels * problem->visibilities * 16;
  int64_t slots = device->compute_units * (design->shared_bytes ? 1 : 2);
  work->splits = choose_splits(tiles * work->batch_channels, stages, wide_sum_bytes, slots);
  work->reduces = work->splits > 1 ||
                  (problem->sum_type == RYLE_CF32 && stages > MOST_FLOAT_RUNS * work->run_stages);
}

/* The rows of a column of tiles are [*first, *end). If their number is odd, this leaves out the
 * diagonal one and returns true. */
static bool paired_rows(const correlator_problem *problem, int across, int column, int *first,
                        int *end) {
  bool below = problem->conjugation == RYLE_CONJUGATE_LO;
  bool lone = (below ? across - column : column + 1) % 2;
  *first = below ? column + lone : 0;
  *end = below ? across : column + 1 - lone;
  return lone;
}

static tile_entry *list_pairs(const correlator_problem *problem, int across, short slice,
                              tile_entry *next) {
  for (int band = 0; band < across; band += BAND_TILES)
    for (int row = 0; row < across; row++)
      for (int column = band; column < min64(band + BAND_TILES, across); column++) {
        int first, end;
        paired_rows(problem, across, column, &first, &end);
        if (row < first || row >= end || (row - first) % 2) continue;
        *next++ = (tile_entry){(short)row, (short)column, slice, true};
        *next++ = (tile_entry){(short)(row + 1), (short)column, slice, true};
      }
  return next;
}

/* A diagonal tile that has no partner in its column is paired with itself in the other slice. */
void list_tiles(const correlator_problem *problem, const work_plan *work, tile_entry *tiles) {
  int across = (int)work->tiles_across, first, end;
  tiles = list_pairs(problem, across, 0, tiles);
  for (int column = 0; column < across; column++)
    if (paired_rows(problem, across, column, &first, &end))
      for (short slice = 0; slice < 2; slice++)
        *tiles++ = (tile_entry){(short)column, (short)column, slice, false};
  list_pairs(problem, across, 1, tiles);
}
