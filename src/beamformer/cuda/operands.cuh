/* How samples become the rows of two real products, whose columns are the weights as they lie.
 *
 * With a sample a + ib and a weight c + id, the real part is (a, -b) . (c, d), and the imaginary
 * part is (b, a) . (c, d). -128 has no negative, so 8-bit rows use ~b = -b - 1, and the sum of d is
 * added back. Tensor cores count the ones in x & y, from which signs give
 * x . y = 4 ones(x & y) - 2 ones(x) - 2 ones(y) + length. */
#pragma once
#include "beamformer/cuda/stage.cuh"
#include "core/codec.h"
#include "kernels/half.cuh"

using Sum = SUM_TYPE;

/* Whether the stage holds the rows' words just as the tensor cores take them. */
constexpr bool STORED_AS_OPERANDS = !BLOCKED && STORED_BITS == OPERAND_BITS;

/* A 4-bit sample as two bytes, each its value plus 8. */
__device__ __forceinline__ u32 nibbles_plus_8(u32 code) {
  if (STORED_CODING == CODING_TWOS_COMPLEMENT) code ^= 0x88;
  return (NIBBLES_SWAPPED ? code >> 4 | code << 8 : code | code << 4) & 0x0f0f;
}

/* Word `word` of the 32 in a stage's row. */
__device__ __forceinline__ u32 operand_word(u32 stage, int pol, u32 time, u32 word) {
  constexpr int WORD_RECEIVERS = 16 / OPERAND_BITS;
  auto stored = [&](int n) { return stage + sample_offset(pol, time, word * WORD_RECEIVERS + n); };
  if constexpr (STORED_AS_OPERANDS || STORED_BITS == 16) {
    return load_shared<4>(stored(0));
  } else if constexpr (OPERANDS == OPERANDS_INT8 && STORED_BITS == 8) {
    return __byte_perm(load_shared<2>(stored(0)), load_shared<2>(stored(1)), 0x5410);
  } else if constexpr (OPERANDS == OPERANDS_INT8) {
    u32 bytes =
        nibbles_plus_8(load_shared<1>(stored(0))) | nibbles_plus_8(load_shared<1>(stored(1))) << 16;
    return (bytes + 0x78787878) ^ 0x80808080;
  } else if constexpr (STORED_BITS == 4) {
    /* 0x6400 is 1024, where a step of the mantissa is 1; 0xe408 is -1032. */
    u32 plus_1032 = __byte_perm(nibbles_plus_8(load_shared<1>(stored(0))), 0x64, 0x4140);
    return fma_halves(plus_1032, 0x3c003c00, 0xe408e408);
  } else if constexpr (STORED_CODING == CODING_TWOS_COMPLEMENT) {
    return bytes_as_halves<0, 1>(load_shared<2>(stored(0)));
  } else {
    return fp8_as_halves<STORED_CODING == CODING_E5M2>(load_shared<2>(stored(0)));
  }
}

/* The row of the real part (0) or the imaginary one (1). */
__device__ __forceinline__ u32 term_of(u32 word, int part) {
  if (OPERAND_BITS == 16) return part ? __byte_perm(word, 0, 0x1032) : word ^ 0x80000000;
  if (OPERAND_BITS == 8) return part ? __byte_perm(word, 0, 0x2301) : word ^ 0xff00ff00;
  return part ? (word >> 1 & 0x55555555) | (word << 1 & 0xaaaaaaaa) : word ^ 0xaaaaaaaa;
}

/* A warp's 16 rows in one step, as mma and wgmma take them: [part][word]. */
__device__ __forceinline__ void load_terms(u32 (&terms)[2][4], u32 stage, int pol, int step) {
  u32 lane = threadIdx.x % 32, words[4];
  if constexpr (STORED_AS_OPERANDS) {
    u32 receiver = (2 * step + lane / 16) * (64 / OPERAND_BITS);
    load_matrices(words, stage + sample_offset(pol, row_time(lane % 8, lane / 8 % 2), receiver));
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++)
      words[i] =
          operand_word(stage, pol, row_time(lane / 4, i % 2), 8 * step + i / 2 * 4 + lane % 4);
  }
#pragma unroll
  for (int i = 0; i < 8; i++) terms[i / 4][i % 4] = term_of(words[i % 4], i / 4);
}

/* A thread's share of a tile. Value 4 n + 2 h + e is row 8 h + lane / 4 and beam
 * 8 n + 2 (lane % 4) + e. */
struct TileSums {
  Sum values[POLS][2][COLUMNS / 2] = {};
  int ones[POLS][2][2] = {}; /* for signs: in this lane's words of the rows; [pol][part][h] */

  __device__ __forceinline__ void count_ones(int pol, const u32 (&terms)[2][4]) {
#pragma unroll
    for (int i = 0; i < 8 && OPERANDS == OPERANDS_BITS; i++)
      ones[pol][i / 4][i % 2] += __popc(terms[i / 4][i % 4]);
  }

  /* Turns what the tensor cores summed into voltages. Unless both times go into one sum, it also
   * puts the earlier one at h = 0. */
  __device__ __forceinline__ void complete(const int *weight_terms, const Tile &tile) {
    constexpr int PADDING = STEPS * (STAGE_RECEIVERS / STAGE_STEPS) - RECEIVERS;
    int lane = threadIdx.x % 32;
    bool swapped = lane >= 16 && !(DETECTS && SUMMED > 1);
#pragma unroll
    for (int pol = 0; pol < POLS; pol++) {
      int row_terms[2][2];
#pragma unroll
      for (int i = 0; i < 4 && OPERANDS == OPERANDS_BITS; i++) {
        int count = ones[pol][i / 2][i % 2];
        count += __shfl_xor_sync(~0u, count, 1);
        count += __shfl_xor_sync(~0u, count, 2);
        /* Negating turned the padding's imaginary zeros into ones. */
        row_terms[i / 2][i % 2] = 2 * RECEIVERS - 2 * (count - (i / 2 ? 0 : PADDING));
      }
      const int2 *terms =
          (const int2 *)(weight_terms +
                         (tile.channel * POLS + pol) * (long long)(BEAM_TILES * COLUMNS) +
                         tile.beam) +
          lane % 4;
#pragma unroll
      for (int n = 0; n < COLUMNS / 8; n++) {
        int2 two = OPERAND_BITS < 16 ? __ldg(terms + 4 * n) : int2{};
#pragma unroll
        for (int i = 0; i < 4; i++) {
          int part = i / 2, e = i % 2, term = e ? two.y : two.x;
          Sum pair[2] = {values[pol][part][4 * n + e], values[pol][part][4 * n + 2 + e]};
#pragma unroll
          for (int h = 0; h < 2; h++) {
            if (OPERANDS == OPERANDS_INT8 && !part) pair[h] += term;
            if (OPERANDS == OPERANDS_BITS)
              pair[h] = 4u * pair[h] + (row_terms[part][h] - 2u * term);
          }
          values[pol][part][4 * n + e] = swapped ? pair[1] : pair[0];
          values[pol][part][4 * n + 2 + e] = swapped ? pair[0] : pair[1];
        }
      }
    }
  }
};
