/* The product on CUDA cores. A thread makes the phasors of its columns in registers, and uses each
 * for all of the block's rows. With one row, the special function unit sets the speed. */
#include "nudft/cuda/helpers.cuh"

constexpr int THREAD_COLUMNS = BLOCK_COLUMNS / FP32_THREADS;

struct Stage {
  /* The padding spreads a warp's stores over the banks, and keeps pairs aligned. */
  alignas(16) float2 values[STAGE_TERMS][ROWS > 2 ? ROWS + 2 : ROWS];
  alignas(16) double places[STAGE_TERMS][DIMENSIONS == 3 ? 4 : DIMENSIONS];
};

__device__ __forceinline__ void fill(const nudft_pass &pass, const Rows &rows, int first_term,
                                     Stage &stage) {
  int k = threadIdx.x % STAGE_TERMS;
  nudft_place place = term_place(&pass.product, DIMENSIONS, first_term + k);
  for (int d = 0; threadIdx.x < STAGE_TERMS && d < DIMENSIONS; d++)
    stage.places[k][d] = place.at[d];
#pragma unroll
  for (int first = 0; first < ROWS; first += FP32_THREADS / STAGE_TERMS) {
    int row = first + threadIdx.x / STAGE_TERMS;
    if (row < ROWS) stage.values[k][row] = rows.value(pass, row, first_term + k, place);
  }
}

__device__ __forceinline__ void add_stage(const Stage &stage,
                                          const nudft_place (&columns)[THREAD_COLUMNS],
                                          float2 (&sums)[ROWS][THREAD_COLUMNS]) {
#pragma unroll(ROWS > 4 ? 2 : 8)
  for (int k = 0; k < STAGE_TERMS; k++) {
    nudft_place place = {};
    for (int d = 0; d < DIMENSIONS; d++) place.at[d] = stage.places[k][d];
#pragma unroll
    for (int c = 0; c < THREAD_COLUMNS; c++) {
      float2 w = phasor(place, columns[c]);
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        float2 x = stage.values[k][row], &sum = sums[row][c];
        sum = {fmaf(-x.y, w.y, fmaf(x.x, w.x, sum.x)), fmaf(x.y, w.x, fmaf(x.x, w.y, sum.y))};
      }
    }
  }
}

extern "C" __global__ __launch_bounds__(FP32_THREADS, 4) void multiply(const nudft_pass pass) {
  __shared__ Rows rows;
  __shared__ Stage stage;
  Block block(pass);
  rows.describe(pass, block.first_row);
  int first_column = block.first_column + threadIdx.x;
  nudft_place columns[THREAD_COLUMNS];
#pragma unroll
  for (int c = 0; c < THREAD_COLUMNS; c++)
    columns[c] = column_place(&pass.product, DIMENSIONS,
                              pass.first_column + first_column + c * FP32_THREADS);
  for (int run = block.first_term; run < block.end_term; run += FP32_RUN_TERMS) {
    float2 sums[ROWS][THREAD_COLUMNS] = {};
    for (int term = run; term < min(run + FP32_RUN_TERMS, block.end_term); term += STAGE_TERMS) {
      __syncthreads();
      fill(pass, rows, term, stage);
      __syncthreads();
      if (first_column < pass.columns) add_stage(stage, columns, sums);
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
      for (int c = 0; c < THREAD_COLUMNS; c++)
        deposit(pass, block.first_row + row, first_column + c * FP32_THREADS, sums[row][c]);
  }
}
