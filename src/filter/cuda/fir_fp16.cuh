/* The arithmetic of one column's FIR, in fp16: one instruction serves both parts of a sample. */
#pragma once
#include "filter/cuda/fused_abi.h"
#include "kernels/half.cuh"
#include "kernels/vector.cuh"

struct HalfFir {
  using Value = unsigned;
  static constexpr int SPECTRA = FIR_SPECTRA;
  static constexpr int LOADS = (TAPS + 7) / 8;
  Vector<unsigned, 4> weights[LOADS];

  __device__ HalfFir(const fused_arguments &arguments, int column) {
#pragma unroll
    for (int i = 0; i < LOADS; i++)
      *(uint4 *)&weights[i] = __ldg((const uint4 *)arguments.half_weights + i * STEP + column);
  }

  static __device__ Value from_sample(float2 x) {
    return pack_halves({x.x * float(SAMPLE_SCALE), x.y * float(SAMPLE_SCALE)});
  }

  /* From the window's ends inwards: the weights grow, so only the last roundings count. */
  template <int N> __device__ __forceinline__ Value sum(const Value (&x)[N], int first) const {
    Value sum = 0;
#pragma unroll
    for (int i = 0; i < TAPS; i++) {
      int tap = i % 2 ? TAPS - 1 - i / 2 : i / 2;
      sum = fma_halves(both_halves(weights[tap / 8][tap % 8 / 2], tap % 2), x[first + tap], sum);
    }
    return sum;
  }
};
