/* An 8 x 8 complex matrix in fp16, as the first operand of one mma.
 *
 * With g = lane / 4 and q = lane % 4, a lane gives elements q and q + 4 of column g, each a word
 * with both parts. It gets output g of columns 2 q + e, as (d[e], d[2 + e]). */
#pragma once
#include "kernels/half.cuh"
#include "kernels/shared_memory.cuh"

/* `first` and `second` multiply the lane's two elements, in the sum of output g. */
__device__ __forceinline__ uint4 matrix_words(float2 first, float2 second) {
  return {pack_halves({first.x, -first.y}), pack_halves({first.y, first.x}),
          pack_halves({second.x, -second.y}), pack_halves({second.y, second.x})};
}

template <int N>
__device__ __forceinline__ void load_matrix_words(u32 (&words)[N][4], const uint4 (&from)[N][32]) {
#pragma unroll
  for (int n = 0; n < N; n++) {
    uint4 four = __ldg(&from[n][threadIdx.x % 32]);
    words[n][0] = four.x, words[n][1] = four.y, words[n][2] = four.z, words[n][3] = four.w;
  }
}
