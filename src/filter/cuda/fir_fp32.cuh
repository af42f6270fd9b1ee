/* The arithmetic of one column's FIR, in fp32. */
#pragma once
#include "filter/cuda/fused_abi.h"

struct FloatFir {
  using Value = float2;
  /* Beside tensor cores it has fewer registers, and serves only to remove DC. */
  static constexpr int SPECTRA = TENSOR_CORES ? 8 : FIR_SPECTRA;
  float weights[TAPS];

  __device__ FloatFir(const fused_arguments &arguments, int column) {
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
      weights[tap] = __ldg(&arguments.span.weights[tap * STEP + column]) * float(PRESCALE);
  }

  static __device__ Value from_sample(float2 x) { return x; }

  template <int N> __device__ __forceinline__ Value sum(const Value (&x)[N], int first) const {
    float2 sum = {};
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
      sum.x = fmaf(weights[tap], x[first + tap].x, sum.x);
      if (!REAL_INPUT) sum.y = fmaf(weights[tap], x[first + tap].y, sum.y);
    }
    return sum;
  }
};
