/* A stage of blocked samples in shared memory: [side][block][input][32 bytes], where the sides are
 * the tile's columns and then, off the diagonal, its rows. */
#pragma once
#include "correlator/cuda/tile.cuh"
#include "kernels/shared_memory.cuh"

constexpr int BLOCK_BYTES = TILE_INPUTS * 32;
constexpr int SIDE_BYTES = STAGE_BLOCKS * BLOCK_BYTES;
constexpr int SIDES = INPUTS > TILE_INPUTS ? 2 : 1;

/* The word that holds zeros: offset 4-bit samples are multiplied as they are stored. */
constexpr u32 ZERO_SAMPLES = OPERAND_CODING == CODING_OFFSET ? 0x88888888 : 0;

/* The swizzle of the copy engine, which spreads eight inputs over all banks. Chunks have
 * 16 bytes, and chunk 2 i + h is half h of input i. It is its own inverse. */
__device__ __forceinline__ int swizzle(int chunk) {
  return chunk ^ (chunk >> 3 & (2 * ROW_INPUTS - 1));
}

__device__ __forceinline__ int chunk_offset(int input, int half) {
  return 16 * swizzle(2 * input + half);
}

__device__ __forceinline__ bool is_ragged(const correlate_arguments &arguments, int time) {
  return time < arguments.begin || time + STAGE_TIMES > arguments.end;
}

/* Zeroes the samples outside the times to sum, in the stage that starts at `time`. */
__device__ __forceinline__ void clear_outside(const correlate_arguments &arguments, int time,
                                              u32 stage, int sides, int thread, int threads) {
  constexpr int SAMPLE_BYTES = 32 / BLOCK_TIMES;
#pragma unroll 1
  for (int chunk = thread; chunk < sides * SIDE_BYTES / 16; chunk += threads) {
    int block = chunk / (BLOCK_BYTES / 16) % STAGE_BLOCKS, half = swizzle(chunk) % 2;
    int first = time + block * BLOCK_TIMES + half * BLOCK_TIMES / 2;
    int from = min(max(arguments.begin - first, 0), BLOCK_TIMES / 2) * SAMPLE_BYTES;
    int to = min(max(arguments.end - first, 0), BLOCK_TIMES / 2) * SAMPLE_BYTES;
    u32 kept_bytes = (1 << to) - (1 << from), words[4];
    if (kept_bytes == 0xffff) continue;
    load_shared(words, stage + 16 * chunk);
#pragma unroll
    for (int w = 0; w < 4; w++) {
      u32 mask = ((kept_bytes >> 4 * w & 15) * 0x00204081 & 0x01010101) * 0xff; /* bits to bytes */
      words[w] = (words[w] & mask) | (ZERO_SAMPLES & ~mask);
    }
    store_shared(stage + 16 * chunk, words);
  }
}
