/* The arithmetic of one column's FIR, in fp32. */
#pragma once
#include "filter/cuda/fused_abi.h"

struct Fir {
  using Value = float2;
  float weights[TAPS];

  __device__ Fir(const fused_arguments &arguments, int column) {
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
      weights[tap] = __ldg(&arguments.span.weights[tap * STEP + column]);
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
