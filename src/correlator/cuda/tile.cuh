/* One thread block's work: a tile, summed over the stages of its slice.
 *
 * The sums stay in registers for a run of at most RUN_STAGES stages, which is short enough that
 * int32 cannot wrap and fp32 does not drift. Each run is then added to memory. */
#pragma once
#include "correlator/cuda/correlate_abi.h"
#include "correlator/cuda/sums.cuh"

constexpr int STAGE_TIMES = STAGE_BLOCKS * BLOCK_TIMES;

struct Tile {
  int row, column; /* first inputs */
  int slice, channel;
  int first_time;
  bool shares_columns;

  __device__ Tile(const correlate_arguments &arguments, int index) {
    tile_entry entry = arguments.tiles[index % TILE_LIST_LENGTH];
    row = entry.row * TILE_INPUTS;
    column = entry.column * TILE_INPUTS;
    slice = index / TILE_LIST_LENGTH * 2 + entry.slice;
    channel = slice / SPLITS; /* one past the last, for a few tiles of an odd number of slices */
    first_time = arguments.begin / BLOCK_TIMES * BLOCK_TIMES +
                 slice % SPLITS * arguments.split_stages * STAGE_TIMES;
    shares_columns = entry.shares_columns;
  }

  __device__ bool diagonal() const { return TILE_INPUTS >= INPUTS || row == column; }
  __device__ int time(int stage) const { return first_time + stage * STAGE_TIMES; }

  /* Where the run that starts at `stage` goes. */
  __device__ SliceSums sums(const correlate_arguments &arguments, int stage) const {
    return {(TileSum *)arguments.sums + 2LL * VISIBILITIES * slice, arguments.overflowed,
            arguments.add || stage > 0};
  }
};

__device__ __forceinline__ int run_length(const correlate_arguments &arguments, int first_stage) {
  return min(RUN_STAGES, arguments.split_stages - first_stage);
}
