/* One thread block's work: a tile, summed over the stages of its slice.
 *
 * A slice is a share of the times of TILE_CHANNELS channels. Its tiles count the inputs of those
 * channels one after the other, so that a small array fills a tile too. A tile is a rectangle of
 * their products, on or above the diagonal. Products of two different channels are dropped.
 *
 * The sums stay in registers for a run of at most RUN_STAGES stages, which is short enough that
 * int32 cannot wrap and fp32 does not drift. Each run is then added to memory. */
#pragma once
#include "correlator/cuda/correlate_abi.h"
#include "correlator/cuda/sums.cuh"

constexpr int STAGE_TIMES = STAGE_BLOCKS * BLOCK_TIMES;
constexpr bool SHIFTS = SPANNED_INPUTS > TILE_CHANNELS *INPUTS;

struct Tile {
  int row = 0, column = 0; /* first inputs */
  int channel;  /* the first; past the last, for a few tiles of an odd number of slices */
  int channels; /* that exist */
  int shift;    /* inputs of the channel before, which come first so that copies are aligned */
  int split, first_time;
  bool shares_columns = false;

  __device__ Tile(const correlate_arguments &arguments, unsigned index) {
    unsigned slice = index;
    if (TILES_ACROSS > 1) {
      tile_entry entry = arguments.tiles[index % TILE_LIST_LENGTH];
      row = entry.row * TILE_INPUTS;
      column = entry.column * TILE_INPUTS;
      slice = index / TILE_LIST_LENGTH * 2 + entry.slice;
      shares_columns = entry.shares_columns;
    }
    channel = slice / SPLITS * TILE_CHANNELS;
    channels = max(min(arguments.channels - channel, TILE_CHANNELS), 0);
    shift = SHIFTS ? unsigned(channel) * INPUTS % (BLOCK_TIMES / 2) : 0;
    split = slice % SPLITS;
    first_time =
        arguments.begin / BLOCK_TIMES * BLOCK_TIMES + split * arguments.split_stages * STAGE_TIMES;
  }

  __device__ bool diagonal() const { return TILES_ACROSS == 1 || row == column; }
  __device__ bool last() const { return column == (TILES_ACROSS - 1) * TILE_INPUTS; }
  __device__ int time(int stage) const { return first_time + stage * STAGE_TIMES; }

  /* Whether a square of its products, from that corner of the tile, holds any that are wanted. */
  __device__ bool needs(int i, int j, int side) const {
    i += row - shift, j += column - shift;
    return i <= j && j < channels * INPUTS && i + side > 0 &&
           (TILE_CHANNELS == 1 || (i + side - 1) / INPUTS >= j / INPUTS);
  }

  /* Where the run that starts at `stage` goes. */
  __device__ SliceSums sums(const correlate_arguments &arguments, int stage) const {
    return {(TileSum *)arguments.sums + 2LL * VISIBILITIES * (channel * SPLITS + split),
            arguments.overflowed, arguments.add || stage > 0, shift, channels};
  }
};

__device__ __forceinline__ int run_length(const correlate_arguments &arguments, int first_stage) {
  return min(RUN_STAGES, arguments.split_stages - first_stage);
}
