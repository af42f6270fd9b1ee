/* Searches the series. A block has one of them. */
#pragma once
#include "searcher/cuda/kernels_abi.h"

constexpr int BOXCAR_WARPS = SEARCH_THREADS / 32;

/* `values` may be `sums`. */
__device__ inline void make_running_sums(const int *values, int times, unsigned before,
                                         unsigned *sums) {
  __shared__ unsigned of_warps[2][BOXCAR_WARPS];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  auto load = [&](int t) { return t < times ? *(const uint4 *)(values + t) : uint4{}; };
  uint4 next = load(4 * threadIdx.x);
  for (int first = 0, turn = 0; first < times; first += 4 * SEARCH_THREADS, turn ^= 1) {
    int t = first + 4 * threadIdx.x;
    uint4 own = next;
    next = load(t + 4 * SEARCH_THREADS);
    unsigned sum = own.x + own.y + own.z + own.w;
#pragma unroll
    for (int apart = 1; apart < 32; apart *= 2) {
      unsigned earlier = __shfl_up_sync(~0u, sum, apart);
      if (lane >= apart) sum += earlier;
    }
    if (lane == 31) of_warps[turn][warp] = sum;
    __syncthreads();
    sum += before;
#pragma unroll
    for (int other = 0; other < BOXCAR_WARPS; other++) {
      if (other < warp) sum += of_warps[turn][other];
      before += of_warps[turn][other];
    }
    if (t < times)
      *(uint4 *)(sums + t) =
          make_uint4(sum - own.w - own.z - own.y, sum - own.w - own.z, sum - own.w, sum);
  }
}

/* A warp takes a segment, and first asks in integers whether any boxcar may pass. Each lane tries
 * the narrow boxcars that end at its time, and one of the wide ones. */
__device__ inline void search_segments(const boxcar_args &args, const search_series &series,
                                       const boxcar_scales &scales) {
  static_assert(SEGMENT == 32 && SEGMENT / STRIDE * (WIDTHS - NARROW_WIDTHS) <= 32);
  int lane = threadIdx.x % 32, limits[NARROW_WIDTHS];
#pragma unroll
  for (int index = 0; index < NARROW_WIDTHS; index++) limits[index] = scales.limits[index];
  int wide = min(NARROW_WIDTHS + lane / 2, WIDTHS - 1), wide_last = (lane % 2 + 1) * STRIDE - 1;
  int wide_width = boxcar_width(wide), wide_limit = scales.limits[wide];
  for (int start = (max(series.first, 0) & -SEGMENT) + threadIdx.x / 32 * SEGMENT;
       start < series.end; start += BOXCAR_WARPS * SEGMENT) {
    int baseline = __float2int_rd(baseline_at(&series, start));
    bool over = boxcar_sum(&series, start + wide_last, wide_width) > wide_limit;
#pragma unroll
    for (int index = 0; index < NARROW_WIDTHS; index++) {
      int width = boxcar_width(index);
      over |= boxcar_sum(&series, start + lane, width) - width * baseline > limits[index];
    }
    if (__any_sync(~0u, over)) search_segment(&args.call, &args.ring, &series, &scales, start);
  }
}

extern "C" __global__ __launch_bounds__(SEARCH_THREADS,
                                        4) void search_boxcars(const boxcar_args args) {
  __shared__ float powers[WIDTHS];
  __shared__ boxcar_scales scales;
  const search_call &call = args.call;
  const search_ring &ring = args.ring;
  int beam = args.first_beam + blockIdx.y;
  long long row = (long long)blockIdx.y * gridDim.x + blockIdx.x;
  unsigned *sums = args.sums + row * (PAST_TIMES + ring.times) + PAST_TIMES;
  search_series series = series_at(&call, &ring, beam, args.first_trial + blockIdx.x,
                                   count_live_channels(&call, &ring, beam), sums);
  unsigned *kept = call.past_sums + series.row * KEPT_SUMS;
  for (int i = threadIdx.x; i < KEPT_SUMS; i += SEARCH_THREADS) sums[kept_time(i)] = kept[i];
  make_running_sums(args.series + blockIdx.y * args.beam_pitch + blockIdx.x * args.trial_pitch,
                    ring.times, kept[0], sums);
  __syncthreads();
  for (int i = threadIdx.x; i < KEPT_SUMS; i += SEARCH_THREADS)
    kept[i] = sums[ring.times + kept_time(i)];
  if (!is_searchable(&series)) return;
  for (int index = threadIdx.x / 32; index < ring.widths; index += BOXCAR_WARPS) {
    float power = measure_noise(&call, &ring, &series, index);
    if (threadIdx.x % 32 == 0) powers[index] = power;
  }
  __syncthreads();
  if (threadIdx.x == 0) find_scales(&call, &ring, &series, powers, &scales);
  __syncthreads();
  search_segments(args, series, scales);
}
