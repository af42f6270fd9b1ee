/* A tile is TILE_TIMES times and COLUMNS beams of one channel. A stage holds its samples and then
 * its weights for STAGE_RECEIVERS receivers, in shared memory, in rows that are swizzled as
 * Hopper's copy engine does it:
 *
 *   samples   [pol][time][receiver], or if BLOCKED [time / B][receiver][pol][B]
 *   weights   [pol][beam][receiver]
 */
#pragma once
#include "beamformer/cuda/beamform_abi.h"
#include "kernels/shared_memory.cuh"

constexpr int STAGE_RECEIVERS = 4 * STAGE_ROW_BYTES / OPERAND_BITS, STAGE_STEPS = 4;
constexpr int STEPS = (RECEIVERS - 1) / (STAGE_RECEIVERS / STAGE_STEPS) + 1;
constexpr int TILE_STAGES = (STEPS - 1) / STAGE_STEPS + 1;
constexpr int LAST_STEPS = STEPS - (TILE_STAGES - 1) * STAGE_STEPS;

constexpr int BLOCK_TIMES = 128 / STORED_BITS;
constexpr int SAMPLE_ROW_BYTES = BLOCKED ? 32 * POLS : STAGE_RECEIVERS * STORED_BITS / 4;
constexpr int SAMPLE_BYTES = POLS * TILE_TIMES * STAGE_RECEIVERS * STORED_BITS / 4;
constexpr int POL_WEIGHT_BYTES = COLUMNS * STAGE_ROW_BYTES;
constexpr int STAGE_BYTES = SAMPLE_BYTES + POLS * POL_WEIGHT_BYTES;

template <int ROW_BYTES> __device__ __forceinline__ u32 swizzled(u32 offset) {
  return offset ^ (offset >> 3 & (ROW_BYTES - 16));
}

/* Of a sample or, for signs, of the byte that holds it. */
__device__ __forceinline__ u32 sample_offset(u32 pol, u32 time, u32 receiver) {
  if (!BLOCKED)
    return swizzled<SAMPLE_ROW_BYTES>(time * SAMPLE_ROW_BYTES + receiver * STORED_BITS / 4) +
           pol * TILE_TIMES * SAMPLE_ROW_BYTES;
  return swizzled<SAMPLE_ROW_BYTES>((receiver * POLS + pol) * 32 +
                                    time % BLOCK_TIMES * STORED_BITS / 4) +
         time / BLOCK_TIMES * STAGE_RECEIVERS * SAMPLE_ROW_BYTES;
}

__device__ __forceinline__ u32 weight_offset(u32 pol, u32 beam, u32 byte) {
  return SAMPLE_BYTES + pol * POL_WEIGHT_BYTES +
         swizzled<STAGE_ROW_BYTES>(beam * STAGE_ROW_BYTES + byte);
}

/* The time in a tile of the warp's row 8 h + g. A thread gets two adjacent times, so that it stores
 * them together. From g = 4 on they are swapped, which keeps the loads off each other's banks. */
__device__ __forceinline__ u32 row_time(u32 g, u32 h) {
  return threadIdx.x / 32 * 16 + 2 * g + (h ^ g / 4);
}

/* Tiles go in pairs that are adjacent in time. A band of BAND_PAIRS pairs goes through all the
 * beams, so that the tiles under way read few enough rows for the L2 cache. */
struct Tile {
  int stored_channel; /* among the samples that this launch reads */
  int channel, time, beam;

  __device__ Tile(unsigned index, const beamform_arguments &arguments) {
    unsigned rest = index / (2 * BAND_PAIRS), band = rest / BEAM_TILES;
    stored_channel = band / BANDS;
    channel = stored_channel + (BATCH_CHANNELS < CHANNELS ? arguments.first_channel : 0);
    time = (band % BANDS * 2 * BAND_PAIRS + index % (2 * BAND_PAIRS)) * TILE_TIMES;
    beam = rest % BEAM_TILES * COLUMNS;
  }

  /* A call may have few times, and its last batch few channels. */
  __device__ bool is_wanted(const beamform_arguments &arguments) const {
    return time < arguments.times && (CHANNELS % BATCH_CHANNELS == 0 || channel < CHANNELS);
  }
};
