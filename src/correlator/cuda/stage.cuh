/* A stage of samples in shared memory, and how a warp takes them out.
 *
 * Its sides are the tile's columns and then, off the diagonal, its rows. A side keeps the order of
 * the caller's samples, in swizzled pieces:
 *
 *   ARRANGED_BLOCKS      [block of time][input][32 bytes]
 *   ARRANGED_TIMES       [piece of time][input][128 bytes]
 *   ARRANGED_TIME_POLS   [piece of time][receiver][128 bytes]
 *   ARRANGED_INPUTS      [piece of the inputs][time][128 bytes]
 */
#pragma once
#include "core/arrangement_abi.h"
#include "correlator/cuda/tile.cuh"
#include "kernels/shared_memory.cuh"

constexpr int SAMPLE_BYTES = 32 / BLOCK_TIMES;
constexpr bool BLOCKED = ARRANGEMENT == ARRANGED_BLOCKS,
               TIME_MAJOR = ARRANGEMENT == ARRANGED_INPUTS;
constexpr int ROW_POLS = ARRANGEMENT == ARRANGED_TIME_POLS ? 2 : 1;
constexpr int ROW_BYTES = BLOCKED ? 32 * ROW_INPUTS : 128;

constexpr int PIECE_INPUTS = TIME_MAJOR ? 128 / SAMPLE_BYTES : SIDE_INPUTS;
constexpr int PIECE_TIMES = TIME_MAJOR ? STAGE_TIMES
                            : BLOCKED  ? BLOCK_TIMES
                                       : 4 * BLOCK_TIMES / ROW_POLS;
constexpr int PIECE_BYTES = PIECE_INPUTS * PIECE_TIMES * SAMPLE_BYTES;
constexpr int PIECES =
    TIME_MAJOR ? (SIDE_INPUTS - 1) / PIECE_INPUTS + 1 : STAGE_TIMES / PIECE_TIMES;
constexpr int SIDE_BYTES = PIECES * PIECE_BYTES, SIDES = TILES_ACROSS > 1 ? 2 : 1;

/* The word that holds zeros: offset 4-bit samples are staged as they are stored. */
constexpr u32 ZERO_SAMPLES = OPERAND_CODING == CODING_OFFSET ? 0x88888888 : 0;

/* A sample of a side. */
struct Spot {
  u32 input, time;
};

/* The sample at an offset in a piece, before the swizzle. */
__device__ constexpr Spot spot_at(u32 piece, u32 offset) {
  constexpr u32 LINE = BLOCKED ? 32 : 128;
  u32 line = offset / LINE, sample = offset % LINE / SAMPLE_BYTES;
  if (TIME_MAJOR) return {piece * PIECE_INPUTS + sample, line};
  return {line * ROW_POLS, piece * PIECE_TIMES + sample / ROW_POLS};
}

__device__ __forceinline__ u32 sample_offset(u32 input, u32 time) {
  if (TIME_MAJOR)
    return input / PIECE_INPUTS * PIECE_BYTES +
           swizzled<128>(128 * time + input % PIECE_INPUTS * SAMPLE_BYTES);
  u32 in_line = (time % PIECE_TIMES * ROW_POLS + input % ROW_POLS) * SAMPLE_BYTES;
  return time / PIECE_TIMES * PIECE_BYTES +
         swizzled<ROW_BYTES>(input / ROW_POLS * (BLOCKED ? 32 : 128) + in_line);
}

/* A fragment is one block of time of 16 inputs. With g = lane / 4, a lane has words of the inputs
 * fragment_input(g, 0) and fragment_input(g, 1). Where it cannot load them apart, those are
 * neighbours. */
constexpr bool PAIRS_INPUTS = ROW_POLS == 2 || (TIME_MAJOR && SAMPLE_BYTES == 1);

__device__ constexpr u32 fragment_input(u32 g, u32 h) {
  return PAIRS_INPUTS ? 2 * g + h : 8 * h + g;
}

/* Parts two words, which hold samples of two inputs in turn. */
__device__ __forceinline__ void separate(const u32 (&mixed)[4], u32 (&words)[4]) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    int k = i / 2, h = i % 2;
    if (SAMPLE_BYTES >= 4)
      words[i] = SAMPLE_BYTES == 8 ? mixed[2 * h + k] : mixed[i];
    else
      words[i] = __byte_perm(mixed[2 * k], mixed[2 * k + 1],
                             SAMPLE_BYTES == 1 ? 0x6420 + 0x1111 * h : 0x5410 + 0x2222 * h);
  }
}

/* Word 2 k + h is the lane's k-th of input h; for fp32, k is the part. A sum does not depend on the
 * order of the times, so each arrangement deals them out in the order that keeps its loads off each
 * other's banks. AS_COLUMNS only spares moves, by putting each input's words in adjacent registers.
 */
template <bool AS_COLUMNS = false>
__device__ __forceinline__ void load_fragment(u32 (&words)[4], u32 side, u32 input, u32 block) {
  u32 lane = threadIdx.x % 32, g = lane / 4, q = lane % 4, time = block * BLOCK_TIMES, loaded[4];
  if constexpr (ROW_POLS == 2) {
    time = block / 2 * PIECE_TIMES + (2 * q + block % 2) * (BLOCK_TIMES / 4);
    load_shared(loaded, side + sample_offset(input + 2 * g, time));
    separate(loaded, words);
  } else if constexpr (PAIRS_INPUTS) {
    load_transposed_matrices(loaded, side + sample_offset(input, time + lane));
    separate(loaded, words);
  } else if constexpr (SAMPLE_BYTES == 8) {
    time = BLOCKED      ? time + q
           : TIME_MAJOR ? block / 2 * 8 + block % 2 + 2 * q
                        : block / 4 * 16 + block % 4 * 2 + q % 2 + q / 2 * 8;
#pragma unroll
    for (int h = 0; h < 2; h++) {
      u32 parts[2];
      load_shared(parts, side + sample_offset(input + 8 * h + g, time));
      words[h] = parts[0], words[2 + h] = parts[1];
    }
  } else if constexpr (TIME_MAJOR && SAMPLE_BYTES == 4) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      words[i] = load_shared<4>(side + sample_offset(input + i % 2 * 8 + g, time + 2 * q + i / 2));
  } else {
    u32 h = lane / (AS_COLUMNS ? 16 : 8) % 2, k = lane / (AS_COLUMNS ? 8 : 16) % 2;
    if (TIME_MAJOR)
      load_transposed_matrices(loaded,
                               side + sample_offset(input + 8 * h, time + 8 * k + lane % 8));
    else
      load_matrices(loaded,
                    side + sample_offset(input + 8 * h + lane % 8, time + k * (BLOCK_TIMES / 2)));
#pragma unroll
    for (int i = 0; i < 4; i++) words[i] = loaded[AS_COLUMNS ? i % 2 * 2 + i / 2 : i];
  }
}

/* Lanes 4 apart swap the lower one's second value for the higher one's first. */
template <class T> __device__ __forceinline__ void trade(T &first, T &second) {
  bool higher = threadIdx.x & 4;
  T got = __shfl_xor_sync(~0u, higher ? first : second, 4);
  first = higher ? got : first, second = higher ? second : got;
}

/* Makes products[h] those of input product_row(h) of a fragment. Neighbouring lanes then have the
 * two polarisations of a receiver, so that each store fills whole sectors of memory. */
template <int N, class Sum> __device__ __forceinline__ void deal_rows(Sum (&products)[2][N][4]) {
#pragma unroll
  for (int i = 0; i < 4 * N && PAIRS_INPUTS; i++)
    trade(products[0][i / 4][i % 4], products[1][i / 4][i % 4]);
}

__device__ __forceinline__ int product_row(int h) {
  int g = threadIdx.x % 32 / 4;
  return PAIRS_INPUTS ? g / 2 * 4 + 2 * h + g % 2 : 8 * h + g;
}
