/* The Doppler block on CUDA. A thread takes one pixel through all frames. */
#include "doppler/doppler_abi.h"

constexpr int COMPONENTS_AT_ONCE = 16, FRAMES_AT_ONCE = 8;

__device__ __forceinline__ long long thread_index() {
  return (long long)blockIdx.x * DOPPLER_THREADS + threadIdx.x;
}

/* Loads of several frames are in flight together, since an image has few threads for a GPU. */
template <bool SUBTRACT>
__device__ __forceinline__ void pass_frames(const doppler_call &call, int first, float2 *series,
                                            float2 (&shares)[COMPONENTS_AT_ONCE]) {
  for (int start = 0; start < call.frames; start += FRAMES_AT_ONCE) {
    float2 values[FRAMES_AT_ONCE];
#pragma unroll
    for (int n = 0; n < FRAMES_AT_ONCE; n++)
      values[n] = start + n < call.frames ? series[(long long)(start + n) * call.pixels] : float2{};
#pragma unroll
    for (int k = 0; k < COMPONENTS_AT_ONCE; k++) {
      if (first + k >= call.components) break;
      const float2 *vector = (const float2 *)call.basis + (long long)(first + k) * call.frames;
#pragma unroll
      for (int n = 0; n < FRAMES_AT_ONCE; n++) {
        float2 u = __ldg(vector + min(start + n, call.frames - 1)), &s = values[n], &c = shares[k];
        if (SUBTRACT)
          s = {fmaf(u.y, c.y, fmaf(-u.x, c.x, s.x)), fmaf(-u.y, c.x, fmaf(-u.x, c.y, s.y))};
        else
          c = {fmaf(u.y, s.y, fmaf(u.x, s.x, c.x)), fmaf(-u.y, s.x, fmaf(u.x, s.y, c.y))};
      }
    }
#pragma unroll
    for (int n = 0; n < FRAMES_AT_ONCE; n++)
      if (SUBTRACT && start + n < call.frames)
        series[(long long)(start + n) * call.pixels] = values[n];
  }
}

extern "C" __global__ void remove_components(const doppler_call call) {
  if (thread_index() >= call.pixels) return;
  float2 *series = (float2 *)call.images + thread_index();
  for (int first = 0; first < call.components; first += COMPONENTS_AT_ONCE) {
    float2 shares[COMPONENTS_AT_ONCE] = {};
    pass_frames<false>(call, first, series, shares);
    pass_frames<true>(call, first, series, shares);
  }
}

extern "C" __global__ void take_magnitudes(const doppler_call call) {
  if (thread_index() >= (long long)call.frames * call.pixels) return;
  float2 value = ((const float2 *)call.images)[thread_index()];
  call.map[thread_index()] = hypotf(value.x, value.y);
}

extern "C" __global__ void sum_lags(const doppler_call call) {
  if (thread_index() >= call.pixels) return;
  double sum[2] = {};
#pragma unroll FRAMES_AT_ONCE
  for (int frame = 0; frame < call.frames - call.lag; frame++)
    add_lag_product(&call, frame, thread_index(), sum);
  store_lag_sum(&call, thread_index(), sum);
}

extern "C" __global__ void smooth(const doppler_call call) {
  if (thread_index() < call.pixels) smooth_pixel(&call, thread_index());
}
