/* For formulas that one CPU thread and a group of GPU threads both compute. Such a function runs
 * its loops from this_lane() in steps of GROUP_LANES, and then joins the lanes' results. In a
 * kernel, the group is a warp unless the file defines GROUP_LANES as its block's threads. After
 * a join, each lane sees what the others wrote before it, if the group is a block. */
#ifndef RYLE_CORE_LANES_ABI_H
#define RYLE_CORE_LANES_ABI_H

#include "core/codec.h"

#ifdef __CUDACC_RTC__
#ifndef GROUP_LANES
#define GROUP_LANES 32
#endif
#define LOADS_AHEAD _Pragma("unroll 16")
#define VECTOR_LOOP
#define VECTOR_SUMS(...)

CODEC_FUNCTION int this_lane() { return threadIdx.x % GROUP_LANES; }

template <class Join> CODEC_FUNCTION float join_lanes(float value, Join join) {
#pragma unroll
  for (int apart = 16; apart; apart /= 2) value = join(value, __shfl_xor_sync(~0u, value, apart));
#if GROUP_LANES > 32
  __shared__ float of_warps[GROUP_LANES / 32];
  __syncthreads();
  of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < GROUP_LANES / 32; warp++) value = join(value, of_warps[warp]);
#endif
  return value;
}

CODEC_FUNCTION float sum_of_lanes(float value) {
  return join_lanes(value, [](float a, float b) { return a + b; });
}

CODEC_FUNCTION float most_of_lanes(float value) {
  return join_lanes(value, [](float a, float b) { return fmaxf(a, b); });
}
#else
#include <math.h>
#include <stdbool.h>

#define GROUP_LANES 1
#define LOADS_AHEAD /* before a long loop, in which a GPU thread would wait for each load */
/* These go before a loop whose passes are independent, but for the sums that are named. */
#define AS_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define VECTOR_LOOP AS_PRAGMA(omp simd)
#define VECTOR_SUMS(...) AS_PRAGMA(omp simd reduction(+ : __VA_ARGS__))

CODEC_FUNCTION int this_lane(void) { return 0; }
CODEC_FUNCTION float sum_of_lanes(float value) { return value; }
CODEC_FUNCTION float most_of_lanes(float value) { return value; }
#endif

/* Unlike fminf and fmaxf, these are one instruction on a CPU. */
CODEC_FUNCTION float lesser(float a, float b) { return a < b ? a : b; }
CODEC_FUNCTION float greater(float a, float b) { return a > b ? a : b; }

#endif
