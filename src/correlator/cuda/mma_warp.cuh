/* One warp's 64 rows and 32 columns of a tile, on the tensor cores of Turing and later.
 *
 * With a row a + ib and a column c + id, the real part is (a, b) . (c, d) and the imaginary part is
 * (a, b) . (-d, c). -128 and -8 have no negative, so integers use ~d = -d - 1, and the sum of a,
 * which is the same for a whole row, is added back. */
#pragma once
#include "correlator/cuda/stage.cuh"
#include "kernels/dot_product.cuh"
#include "kernels/mma.cuh"

__device__ __forceinline__ u32 rotated(u32 word) {
  if (OPERAND_BITS == 16) return __byte_perm(word ^ 0x80000000, 0, 0x1032);
  if (OPERAND_BITS == 8) return __byte_perm(word ^ 0xff00ff00, 0, 0x2301);
  return (~word >> 4 & 0x0f0f0f0f) | (word << 4 & 0xf0f0f0f0);
}

/* Adds the real parts in a word to `sum`; 4-bit ones count 16 times. */
__device__ __forceinline__ int add_real_parts(u32 word, int sum) {
  if (OPERAND_BITS == 8) return dot_bytes(int(word), 0x00010001, sum);
  return dot_bytes(int(word << 4 & 0xf0f0f0f0), 0x01010101, sum);
}

struct WarpTile {
  OperandSum re[4][4][4] = {}, im[4][4][4] = {}; /* [16 rows][8 columns][as mma has them] */
  int row_sums[4][2] = {};

  /* Multiplies one block of times, for the rows from 32 FROM to 32 TO. */
  template <int FROM, int TO> __device__ __forceinline__ void multiply(u32 rows, u32 columns) {
    int lane = threadIdx.x % 32;
    u32 b[4][2], b_rotated[4][2];
#pragma unroll
    for (int n = 0; n < 4; n += 2) {
      u32 words[4];
      load_matrices(words,
                    columns + 256 * n + chunk_offset(lane / 16 * 8 + lane % 8, lane / 8 % 2));
#pragma unroll
      for (int w = 0; w < 4; w++) {
        b[n + w / 2][w % 2] = words[w] ^ ZERO_SAMPLES;
        b_rotated[n + w / 2][w % 2] = rotated(words[w] ^ ZERO_SAMPLES);
      }
    }
#pragma unroll
    for (int m = 2 * FROM; m < 2 * TO; m++) {
      u32 a[4];
      load_matrices(a, rows + 512 * m + chunk_offset(lane % 16, lane / 16));
#pragma unroll
      for (int w = 0; w < 4; w++) {
        a[w] ^= ZERO_SAMPLES;
        if (WHOLE_OPERANDS) row_sums[m][w % 2] = add_real_parts(a[w], row_sums[m][w % 2]);
      }
#pragma unroll
      for (int n = 0; n < 4; n++) {
        mma<GENERATION, OPERAND_BITS>(re[m][n], a, b[n]);
        mma<GENERATION, OPERAND_BITS>(im[m][n], a, b_rotated[n]);
      }
    }
  }

  __device__ __forceinline__ void store(const SliceSums &to, int row, int column) {
    int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int m = 0; m < 4; m++, shift_down<1>(re), shift_down<1>(im), shift_down<1>(row_sums))
#pragma unroll
      for (int h = 0; h < 2; h++) {
        int owed = row_sums[0][h];
        if (WHOLE_OPERANDS) {
          owed += __shfl_xor_sync(~0u, owed, 1);
          owed += __shfl_xor_sync(~0u, owed, 2);
          if (OPERAND_BITS == 4) owed >>= 4;
        }
        OperandSum products[4][4];
#pragma unroll
        for (int k = 0; k < 8; k++) {
          products[k / 2][k % 2 * 2] = re[0][k / 2][2 * h + k % 2];
          products[k / 2][k % 2 * 2 + 1] = im[0][k / 2][2 * h + k % 2] + owed;
        }
        to.store(row + 16 * m + 8 * h + lane / 4, column + lane % 4 * 2, products,
                 [](int n) { return 8 * n; });
      }
  }
};
