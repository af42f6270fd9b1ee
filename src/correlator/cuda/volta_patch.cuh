/* A warp's patch of 32 x 32 inputs, on Volta's fp16 tensor cores. The four 8 x 8 products of one
 * instruction make a square of 16 x 16. */
#pragma once
#include "correlator/cuda/operands.cuh"
#include "kernels/mma.cuh"

constexpr int FRAGMENTS = 2; /* along a patch's side */

__device__ __forceinline__ int lane_row() { return threadIdx.x / 4 % 2 * 8; }
__device__ __forceinline__ int lane_column() { return threadIdx.x / 8 % 2 * 8; }

/* One step of a patch's rows or columns. A lane has one of eight inputs. */
struct PatchSamples {
  u32 words[2][2][4]; /* [half of the step][16 inputs] */

  template <bool AS_COLUMNS> __device__ __forceinline__ void load(u32 side, u32 first, int step) {
    first += (AS_COLUMNS ? lane_column() : lane_row()) + threadIdx.x % 4 + threadIdx.x / 16 % 2 * 4;
#pragma unroll
    for (int i = 0; i < 4; i++)
      load_shared(words[i / 2][i % 2],
                  side + sample_offset(first + i % 2 * 16, (2 * step + i / 2) * (BLOCK_TIMES / 2)));
  }
};

using PatchColumns = PatchSamples;

struct PatchSums {
  float re[2][2][8] = {}, im[2][2][8] = {}; /* [16 rows][16 columns][as mma_volta has them] */

  __device__ __forceinline__ void add(const PatchSamples &rows, const PatchColumns &columns,
                                      int owing) {
#pragma unroll
    for (int piece = 0; piece < 4; piece++) {
      int half = piece / 2, m = piece % 2;
      const u32(&a)[4] = rows.words[half][m];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int k = i / 2 * 2, n = i % 2;
        const u32(&b)[4] = columns.words[half][n];
        mma_volta(re[m][n], a[k], a[k + 1], b[k], b[k + 1]);
        mma_volta(im[m][n], Half::rotated(a[k]), Half::rotated(a[k + 1]), b[k], b[k + 1]);
      }
    }
  }

  template <int UNROLLED>
  __device__ __forceinline__ void store(const SliceSums &to, int row, int column) {
    int lane = threadIdx.x % 32;
#pragma unroll UNROLLED
    for (int m = 0; m < 2; m++, shift_down<1>(re), shift_down<1>(im))
#pragma unroll
      for (int h = 0; h < 2; h++) {
        float products[4][4];
#pragma unroll
        for (int k = 0; k < 8; k++) {
          int place = k / 2 % 2 * 4 + 2 * h + k % 2;
          products[k / 2][k % 2 * 2] = re[0][k / 4][place];
          products[k / 2][k % 2 * 2 + 1] = im[0][k / 4][place];
        }
        to.store(products, [=](int n) {
          return InputPair{row + 16 * m + lane_row() + lane / 16 * 4 + 2 * h + lane % 2,
                           column + lane_column() + (lane & 2) + n / 2 * 16 + n % 2 * 4};
        });
      }
  }
};
