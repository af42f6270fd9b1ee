/* Cutting a correlation into batches of channels, splits of time, and tiles. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

#include <math.h>

static const int64_t MOST_BATCH_BYTES = INT64_C(1) << 31;

enum {
  /* More additions than this to an fp32 output would add a rounding error of their own. */
  MOST_FLOAT_RUNS = 64,
  /* Columns of tiles that go down the rows together. The L2 cache must hold their samples. */
  BAND_TILES = 16,
  /* On Hopper, in cycles: a real product of a tile and a block; starting and storing a tile. */
  PRODUCT_CYCLES = 128,
  TILE_CYCLES = 6000,
  BYTES_PER_CYCLE = 1000, /* of partial sums */
  /* With fewer counts than this, each from more flags than that, a warp shares a count. */
  FEW_COUNTS = 32768,
  MANY_FLAGS = 2048,
};

/* The number of splits that finishes soonest, given that thread blocks run in waves. */
static int64_t choose_splits(int64_t tiles, int64_t stages, int64_t stage_cycles, int64_t sum_bytes,
                             int64_t slots) {
  int64_t best = 1;
  double least = INFINITY;
  for (int64_t splits = 1; splits <= min64(stages, 2 * slots); splits++) {
    if (splits > 1 && splits * sum_bytes > MOST_BATCH_BYTES / 8) break;
    double waves = (double)divide_up(tiles * splits, slots);
    double cycles = waves * (double)(divide_up(stages, splits) * stage_cycles + TILE_CYCLES);
    if (splits > 1) cycles += TILE_CYCLES + (double)(2 * splits * sum_bytes) / BYTES_PER_CYCLE;
    if (cycles < least) {
      least = cycles;
      best = splits;
    }
  }
  return best;
}

static int rows_of_tiles(const tile_plan *plan, int column) {
  return column + 1 - (plan->joins_corner && column + 1 == plan->tiles_across);
}

void plan_work(const correlator_problem *problem, const ryle_device *device,
               const kernel_design *design, work_plan *work) {
  const tile_plan *plan = &design->tiles;
  int64_t tiles = 0, lone_tiles = 0;
  for (int column = 0; column < plan->tiles_across; column++) {
    tiles += rows_of_tiles(plan, column);
    lone_tiles += rows_of_tiles(plan, column) % 2;
  }
  int64_t stage_times = (int64_t)design->stage_blocks * design->block_times;
  bool few_counts = problem->flag_groups * problem->visibilities < FEW_COUNTS;
  *work = (work_plan){
      .time_blocks = divide_up(problem->times, design->block_times),
      .batch_channels = problem->channels,
      .run_stages = design->operand.run_times / stage_times,
      .tile_list_length = 2 * tiles,
      .first_slice_tiles = tiles + lone_tiles,
      .count_lanes = few_counts && problem->flag_blocks > MANY_FLAGS ? 32 : 1,
  };
  if (plan->repacks) {
    int64_t most = max64(MOST_BATCH_BYTES / plan->stored.channel, 1);
    work->batch_channels = divide_up(problem->channels, divide_up(problem->channels, most));
  }
  int64_t stages = divide_up(problem->times, stage_times);
  int64_t stage_cycles = (int64_t)design->stage_blocks * design->operand.products * PRODUCT_CYCLES *
                         plan->side_inputs / design->tile_inputs;
  int64_t wide_sum_bytes = work->batch_channels * problem->visibilities * 16;
  int64_t slots = device->compute_units * (design->shared_bytes ? 1 : 2);
  work->splits = choose_splits(tiles * divide_up(work->batch_channels, plan->tile_channels), stages,
                               stage_cycles, wide_sum_bytes, slots);
  work->reduces = work->splits > 1 ||
                  (problem->sum_type == RYLE_CF32 && stages > MOST_FLOAT_RUNS * work->run_stages);
}

static tile_entry *list_pairs(const tile_plan *plan, short slice, tile_entry *next) {
  for (int band = 0; band < plan->tiles_across; band += BAND_TILES)
    for (int row = 0; row < plan->tiles_across; row += 2)
      for (int column = band; column < min64(band + BAND_TILES, plan->tiles_across); column++) {
        if (row + 1 >= rows_of_tiles(plan, column)) continue;
        *next++ = (tile_entry){(short)row, (short)column, slice, true};
        *next++ = (tile_entry){(short)(row + 1), (short)column, slice, true};
      }
  return next;
}

/* A tile that has no partner in its column is paired with itself in the other slice. */
void list_tiles(const tile_plan *plan, tile_entry *tiles) {
  tiles = list_pairs(plan, 0, tiles);
  for (int column = 0; column < plan->tiles_across; column++) {
    int rows = rows_of_tiles(plan, column);
    for (short slice = 0; slice < 2 && rows % 2; slice++)
      *tiles++ = (tile_entry){(short)(rows - 1), (short)column, slice, false};
  }
  list_pairs(plan, 1, tiles);
}
