/* What both product kernels share: phasors, a block's part of the product, and its sums. */
#pragma once
#include "nudft/cuda/pass_abi.h"

constexpr bool TURNS_VALUES = HAS_LINES && !ADJOINT, LINES_ADD_UP = HAS_LINES && ADJOINT;

/* exp(2 pi i a . b). The special function unit is good to 4e-7 within half a turn of zero. */
__device__ __forceinline__ float2 phasor(const nudft_place &a, const nudft_place &b) {
  double phase = PHASE_ANCHOR;
#pragma unroll
  for (int d = 0; d < DIMENSIONS; d++) phase = fma(a.at[d], b.at[d], phase);
  float turns = __int_as_float((__double2loint(phase) & FRACTION_MASK) | FLOAT_ONE_BITS);
  float angle = fmaf(turns, 6.28318531f, -9.42477796f);
  return {__cosf(angle), __sinf(angle)};
}

__device__ __forceinline__ float2 operator*(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/* The power of two that brings a transform's largest value just below 2^15. Then no part of its
 * product with a phasor overflows fp16. */
__device__ inline float value_scale(const nudft_pass &pass, int row) {
  if (!ROUNDS_TO_HALF) return 1;
  int exponent = max(int(pass.largest_values[row / pass.product.lines] >> 23), 16);
  return __int_as_float((127 + 14 + 127 - exponent) << 23);
}

struct Block {
  int first_row, first_column; /* the column counts from the pass's first */
  int first_term, end_term;

  __device__ explicit Block(const nudft_pass &pass) {
    int column_tiles = (pass.columns + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
    first_row = blockIdx.x / column_tiles * ROWS;
    first_column = blockIdx.x % column_tiles * BLOCK_COLUMNS;
    first_term = blockIdx.y * pass.block_terms;
    end_term = first_term + min(pass.block_terms, pass.product.terms - first_term);
  }
};

/* In shared memory. Rows past the last have no values. */
struct Rows {
  nudft_place lines[ROWS];
  nudft_span spans[ROWS];
  float scales[ROWS];

  __device__ void describe(const nudft_pass &pass, int first_row) {
    if (threadIdx.x >= ROWS) return;
    int wanted = first_row + threadIdx.x, row = min(wanted, pass.product.rows - 1);
    if (TURNS_VALUES) lines[threadIdx.x] = line_place(&pass.product, DIMENSIONS, row);
    spans[threadIdx.x] = row == wanted ? input_span(&pass.product, row) : nudft_span{0, 0};
    scales[threadIdx.x] = value_scale(pass, row);
  }

  __device__ __forceinline__ float2 value(const nudft_pass &pass, int row, int term,
                                          const nudft_place &place) const {
    float2 x = {0, 0};
    if (term < spans[row].count)
      x = __ldg((const float2 *)pass.product.input + spans[row].start + term);
    if (ROUNDS_TO_HALF) x = {x.x * scales[row], x.y * scales[row]};
    return TURNS_VALUES ? x * phasor(place, lines[row]) : x;
  }
};

/* Doubles lie as [row][part][column], so that a warp's additions fill whole sectors. The order in
 * which blocks add changes a sum by far less than a float's last bit. */
__device__ __forceinline__ void deposit(const nudft_pass &pass, int row, int column, float2 sum) {
  /* Otherwise every address of the epilogue is computed early, and held through the main loop. */
  asm volatile("" : "+r"(row), "+r"(column));
  if (row >= pass.product.rows || column >= pass.columns) return;
  if (pass.accumulates) {
    double *to = (double *)pass.sums + 2LL * row * pass.stride + column;
    atomicAdd(to, double(sum.x));
    atomicAdd(to + pass.stride, double(sum.y));
  } else {
    ((float2 *)pass.sums)[(long long)row * pass.stride + column] = sum;
  }
}
