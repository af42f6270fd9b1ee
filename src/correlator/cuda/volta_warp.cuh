/* One warp's 64 rows and 32 columns of a tile, on Volta's fp16 tensor cores. The four 8 x 8
 * products of one instruction make a square of 16 x 16. */
#pragma once
#include "correlator/cuda/stage.cuh"
#include "kernels/mma.cuh"

struct WarpTile {
  float re[4][2][8] = {}, im[4][2][8] = {}; /* [16 rows][16 columns][as mma_volta has them] */

  static __device__ int first_row() { return threadIdx.x / 4 % 2 * 8; }
  static __device__ int first_column() { return threadIdx.x / 8 % 2 * 8; }

  /* (c, d) -> (-d, c), whose product with (a, b) is the imaginary part. */
  static __device__ u32 rotated(u32 sample) { return __byte_perm(sample ^ 0x80000000, 0, 0x1032); }

  /* Multiplies one block of times, for the rows from 32 FROM to 32 TO. */
  template <int FROM, int TO> __device__ __forceinline__ void multiply(u32 rows, u32 columns) {
    int own = threadIdx.x % 4 + threadIdx.x / 16 % 2 * 4;
#pragma unroll 1
    for (int half = 0; half < 2; half++) {
      u32 b[2][4];
#pragma unroll
      for (int n = 0; n < 2; n++)
        load_shared(b[n], columns + 512 * n + chunk_offset(first_column() + own, half));
#pragma unroll
      for (int m = 2 * FROM; m < 2 * TO; m++) {
        u32 a[4];
        load_shared(a, rows + 512 * m + chunk_offset(first_row() + own, half));
#pragma unroll
        for (int i = 0; i < 4; i++) {
          int k = i / 2 * 2, n = i % 2;
          mma_volta(re[m][n], a[k], a[k + 1], b[n][k], b[n][k + 1]);
          mma_volta(im[m][n], a[k], a[k + 1], rotated(b[n][k]), rotated(b[n][k + 1]));
        }
      }
    }
  }

  __device__ __forceinline__ void store(const SliceSums &to, int row, int column) {
    int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int m = 0; m < 4; m++, shift_down<1>(re), shift_down<1>(im))
#pragma unroll
      for (int h = 0; h < 2; h++) {
        float products[4][4];
#pragma unroll
        for (int k = 0; k < 8; k++) {
          int place = k / 2 % 2 * 4 + 2 * h + k % 2;
          products[k / 2][k % 2 * 2] = re[0][k / 4][place];
          products[k / 2][k % 2 * 2 + 1] = im[0][k / 4][place];
        }
        to.store(row + 16 * m + first_row() + lane / 16 * 4 + 2 * h + lane % 2,
                 column + first_column() + (lane & 2), products,
                 [](int n) { return n / 2 * 16 + n % 2 * 4; });
      }
  }
};
