/* The product on tensor cores. Each lane makes the phasors that it holds of the first operand, so
 * they never pass through memory. A word is one complex number: against values (x, y), phasors
 * (cos, -sin) give the real part and (sin, cos) the imaginary one. */
#include "kernels/half.cuh"
#include "kernels/mma.cuh"
#include "nudft/cuda/helpers.cuh"

constexpr int WARP_COLUMNS = BLOCK_COLUMNS / (MMA_THREADS / 32);
constexpr int COLUMN_TILES = WARP_COLUMNS / 16, ROW_TILES = ROWS / 8;
static_assert(ROWS % 16 == 0, "one ldmatrix loads two tiles of rows");

struct Stage {
  alignas(16) u32 values[ROWS][STAGE_TERMS + 4]; /* the padding keeps ldmatrix free of conflicts */
  double places[DIMENSIONS][STAGE_TERMS];
};

using Sums = float[COLUMN_TILES][ROW_TILES][2][4];

__device__ __forceinline__ void fill(const nudft_pass &pass, const Rows &rows, int first_term,
                                     Stage &stage) {
  int k = threadIdx.x % STAGE_TERMS;
  nudft_place place = term_place(&pass.product, DIMENSIONS, first_term + k);
  for (int d = 0; threadIdx.x < STAGE_TERMS && d < DIMENSIONS; d++)
    stage.places[d][k] = place.at[d];
#pragma unroll
  for (int first = 0; first < ROWS; first += MMA_THREADS / STAGE_TERMS) {
    int row = first + threadIdx.x / STAGE_TERMS;
    stage.values[row][k] = pack_halves(rows.value(pass, row, first_term + k, place));
  }
}

__device__ __forceinline__ void
add_stage(const Stage &stage, const nudft_place (&columns)[COLUMN_TILES][2], Sums &sums) {
  int lane = threadIdx.x % 32;
  u32 address = shared_address(&stage.values[lane / 16 * 8 + lane % 8][lane / 8 % 2 * 4]);
#pragma unroll 2
  for (int k = 0; k < STAGE_TERMS; k += 8) {
    u32 phasors[COLUMN_TILES][2][4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      nudft_place place = {};
      for (int d = 0; d < DIMENSIONS; d++) place.at[d] = stage.places[d][k + i / 2 * 4 + lane % 4];
#pragma unroll
      for (int c = 0; c < COLUMN_TILES; c++) {
        u32 word = pack_halves(phasor(place, columns[c][i % 2]));
        phasors[c][0][i] = word ^ 0x80000000;
        phasors[c][1][i] = __byte_perm(word, 0, 0x1032);
      }
    }
#pragma unroll
    for (int r = 0; r < ROW_TILES; r += 2) {
      u32 words[4];
      load_matrices(words, address + 8 * r * sizeof stage.values[0] + 4 * k);
      const u32 values[2][2] = {{words[0], words[1]}, {words[2], words[3]}};
#pragma unroll
      for (int i = 0; i < 4 * COLUMN_TILES; i++)
        mma<__CUDA_ARCH__ / 10, 16>(sums[i / 4][r + i % 2][i / 2 % 2], phasors[i / 4][i / 2 % 2],
                                    values[i % 2]);
    }
  }
}

extern "C" __global__ __launch_bounds__(MMA_THREADS) void multiply(const nudft_pass pass) {
  __shared__ Rows rows;
  __shared__ Stage stages[2]; /* so that one barrier serves a stage, and warps drift apart */
  Block block(pass);
  rows.describe(pass, block.first_row);
  int lane = threadIdx.x % 32, warp_column = block.first_column + threadIdx.x / 32 * WARP_COLUMNS;
  nudft_place columns[COLUMN_TILES][2];
#pragma unroll
  for (int i = 0; i < 2 * COLUMN_TILES; i++)
    columns[i / 2][i % 2] =
        column_place(&pass.product, DIMENSIONS, pass.first_column + warp_column + 8 * i + lane / 4);
  __syncthreads();
  fill(pass, rows, block.first_term, stages[0]);
  /* Each scheduler has two warps. One loads while the other multiplies. */
  bool fills_first = threadIdx.x < MMA_THREADS / 2;
  int current = 0;
  for (int run = block.first_term; run < block.end_term; run += MMA_RUN_TERMS) {
    Sums sums = {};
    for (int term = run; term < min(run + MMA_RUN_TERMS, block.end_term); term += STAGE_TERMS) {
      bool more = term + STAGE_TERMS < block.end_term;
      __syncthreads();
      if (more && fills_first) fill(pass, rows, term + STAGE_TERMS, stages[current ^ 1]);
      if (warp_column < pass.columns) add_stage(stages[current], columns, sums);
      if (more && !fills_first) fill(pass, rows, term + STAGE_TERMS, stages[current ^ 1]);
      current ^= 1;
    }
#pragma unroll
    for (int i = 0; i < COLUMN_TILES * ROW_TILES * 4; i++) {
      int c = i / 4 / ROW_TILES, r = i / 4 % ROW_TILES, at = i % 4;
      deposit(pass, block.first_row + 8 * r + lane % 4 * 2 + at % 2,
              warp_column + 16 * c + at / 2 * 8 + lane / 4, {sums[c][r][0][at], sums[c][r][1][at]});
    }
  }
}
