/* A tile is TILE_TIMES times and COLUMNS beams of one channel. A stage holds its samples and then
 * its weights for STAGE_RECEIVERS receivers, in shared memory, in swizzled rows. The weights are
 * [pol][beam][receiver]. The samples keep the caller's order:
 *
 *   ARRANGED_BLOCKS      [block of time][receiver][pol][32 bytes]
 *   ARRANGED_TIMES       [piece of time][receiver][pol][128 bytes]
 *   ARRANGED_TIME_POLS   [piece of time][receiver][128 bytes]
 *   ARRANGED_INPUTS      [piece of the receivers][time][up to 128 bytes]
 *   ARRANGED_RECEIVERS   [pol][time][receiver]
 */
#pragma once
#include "beamformer/cuda/beamform_abi.h"
#include "core/arrangement_abi.h"
#include "kernels/shared_memory.cuh"

constexpr int STAGE_RECEIVERS = 4 * STAGE_ROW_BYTES / OPERAND_BITS, STAGE_STEPS = 4;
constexpr int STEP_RECEIVERS = STAGE_RECEIVERS / STAGE_STEPS, WORD_RECEIVERS = STEP_RECEIVERS / 8;
constexpr int STEPS = PACKED_ROW_BYTES / 32;
constexpr int TILE_STAGES = (STEPS - 1) / STAGE_STEPS + 1;
constexpr int LAST_STEPS = STEPS - (TILE_STAGES - 1) * STAGE_STEPS;

constexpr bool BLOCKED = ARRANGEMENT == ARRANGED_BLOCKS,
               IN_ROWS = ARRANGEMENT == ARRANGED_RECEIVERS;
constexpr bool TIMES_ADJOIN = !IN_ROWS && ARRANGEMENT != ARRANGED_INPUTS;
constexpr int ADJOINING_POLS =
    ARRANGEMENT == ARRANGED_TIME_POLS || ARRANGEMENT == ARRANGED_INPUTS ? 2 : 1;

constexpr int BLOCK_TIMES = 128 / STORED_BITS;
constexpr int SAMPLE_BYTES = POLS * TILE_TIMES * STAGE_RECEIVERS * STORED_BITS / 4;
constexpr int PIECE_BYTES = BOX_BYTES * BOX_ROWS * BOX_PLANES, PIECES = SAMPLE_BYTES / PIECE_BYTES;
constexpr int POL_WEIGHT_BYTES = COLUMNS * STAGE_ROW_BYTES;
constexpr int STAGE_BYTES = SAMPLE_BYTES + POLS * POL_WEIGHT_BYTES;

/* Whether the stage holds the rows' words just as the tensor cores take them. */
constexpr bool STORED_AS_OPERANDS = IN_ROWS && STORED_BITS == OPERAND_BITS;

/* Of a sample or, for signs, of the byte that holds it. */
__device__ __forceinline__ u32 sample_offset(u32 pol, u32 time, u32 receiver) {
  if (IN_ROWS)
    return swizzled<BOX_BYTES>(time * BOX_BYTES + receiver * STORED_BITS / 4) +
           pol * TILE_TIMES * BOX_BYTES;
  if (BLOCKED)
    return swizzled<BOX_BYTES>((receiver * POLS + pol) * 32 +
                               time % BLOCK_TIMES * (STORED_BITS / 4)) +
           time / BLOCK_TIMES * STAGE_RECEIVERS * BOX_BYTES;
  u32 row = !TIMES_ADJOIN ? time : ADJOINING_POLS == 2 ? receiver : receiver * POLS + pol;
  u32 byte = ((TIMES_ADJOIN ? time : receiver) * ADJOINING_POLS + pol % ADJOINING_POLS) *
             (STORED_BITS / 4);
  return swizzled<BOX_BYTES>(row * BOX_BYTES + byte % BOX_BYTES) + byte / BOX_BYTES * PIECE_BYTES;
}

__device__ __forceinline__ u32 weight_offset(u32 pol, u32 beam, u32 byte) {
  return SAMPLE_BYTES + pol * POL_WEIGHT_BYTES +
         swizzled<STAGE_ROW_BYTES>(beam * STAGE_ROW_BYTES + byte);
}

/* Lane 4 g + q multiplies 2 WORD_RECEIVERS receivers of a step, and this is its n-th. A sum does
 * not depend on their order, so each arrangement deals them out in the order that keeps its loads
 * few and off each other's banks. The weights are packed in the same order. */
__device__ constexpr u32 lane_receiver(u32 q, u32 n) {
  if (STORED_AS_OPERANDS) return (n / WORD_RECEIVERS * 4 + q) * WORD_RECEIVERS + n % WORD_RECEIVERS;
  if (!TIMES_ADJOIN) return 2 * WORD_RECEIVERS * q + n;
  u32 in_eight = BLOCKED == (POLS == 1) && ADJOINING_POLS == 1 ? q + n % 2 * 4
                 : BLOCKED                                     ? q % 2 + n % 2 * 2 + q / 2 * 4
                                                               : 2 * q + n % 2;
  return n / 2 * 8 + in_eight;
}

/* The n-th receiver in a word of a row of operands. */
__device__ constexpr u32 word_receiver(u32 word, u32 n) {
  return word / 8 * STEP_RECEIVERS + lane_receiver(word % 4, word / 4 % 2 * WORD_RECEIVERS + n);
}

/* A thread has two adjacent times of its half of the tile, so that it loads and stores them
 * together. This is the earlier of those of a warp's rows g and 8 + g. */
__device__ __forceinline__ u32 time_in_half(u32 g) { return threadIdx.x / 32 % 4 * 16 + 2 * g; }

/* In rows, the two are swapped from g = 4 on, which keeps the loads off each other's banks. */
__device__ __forceinline__ u32 later_time(u32 g, u32 h) { return IN_ROWS ? h ^ g / 4 : h; }

/* Tiles go in pairs that are adjacent in time. A band of BAND_PAIRS pairs goes through all the
 * beams, so that the tiles under way read few enough rows for the L2 cache.
 *
 * Each half of a tile uses HALF_TIMES of its rows: all, or a whole number of sums. */
struct Tile {
  int stored_channel; /* among the samples that this launch reads */
  int channel, time, beam;

  __device__ Tile(unsigned index, const beamform_arguments &arguments) {
    unsigned rest = index / (2 * BAND_PAIRS), band = rest / BEAM_TILES;
    stored_channel = band / BANDS;
    channel = stored_channel + (BATCH_CHANNELS < CHANNELS ? arguments.first_channel : 0);
    time = (band % BANDS * 2 * BAND_PAIRS + index % (2 * BAND_PAIRS)) * 2 * HALF_TIMES;
    beam = rest % BEAM_TILES * COLUMNS;
  }

  /* A call may have few times, and its last batch few channels. */
  __device__ bool is_wanted(const beamform_arguments &arguments) const {
    return time < arguments.times && (CHANNELS % BATCH_CHANNELS == 0 || channel < CHANNELS);
  }

  /* The times before the tile's own in a stage, since a copy starts at a multiple of ALIGNED_TIMES.
   */
  __device__ u32 early_times() const {
    return 2 * HALF_TIMES % ALIGNED_TIMES ? u32(time) % ALIGNED_TIMES : 0;
  }

  /* Where in a stage the times of a warp's rows g and 8 + g are. */
  __device__ u32 staged_time(u32 g) const {
    u32 staged = early_times() + threadIdx.x / 128 % 2 * HALF_TIMES + time_in_half(g);
    return 2 * HALF_TIMES < TILE_TIMES ? min(staged, TILE_TIMES - 2u) & ~1u : staged;
  }

  /* Where a piece of a stage lies in the tensor that storage.c describes. */
  __device__ int4 sample_corner(int stage, int piece) const {
    int first = time - early_times(), receiver = stage * STAGE_RECEIVERS;
    if (BLOCKED) return {0, receiver, int(u32(first) / BLOCK_TIMES), stored_channel};
    if (TIMES_ADJOIN)
      return {first * (ADJOINING_POLS * STORED_BITS / 4) + piece * BOX_BYTES, 0, receiver,
              stored_channel};
    return {(stage * PIECES + piece) * BOX_BYTES, first, 0, stored_channel};
  }
};
