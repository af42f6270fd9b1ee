/* Stokes parameters, as ryle_detection has them. */
#pragma once
#include "kernels/vector.cuh"

/* Sums over time of the power or, for four parameters, of |X|^2, |Y|^2 and conj(X) Y. */
using Coherency = Vector<float, PARAMETERS>;

__device__ __forceinline__ void add_coherency(const float2 (&pols)[POLS], Coherency &sums) {
#pragma unroll
  for (int pol = 0; pol < POLS; pol++) {
    float &power = sums[pol % PARAMETERS];
    power = fmaf(pols[pol].x, pols[pol].x, fmaf(pols[pol].y, pols[pol].y, power));
  }
  if constexpr (PARAMETERS == 4) {
    float2 x = pols[0], y = pols[POLS - 1];
    sums[2] = fmaf(x.x, y.x, fmaf(x.y, y.y, sums[2]));
    sums[3] = fmaf(x.x, y.y, fmaf(-x.y, y.x, sums[3]));
  }
}

__device__ __forceinline__ float stokes(const Coherency &sums, int parameter) {
  if (PARAMETERS == 1) return sums[0];
  return parameter == 0   ? sums[0] + sums[1]
         : parameter == 1 ? sums[0] - sums[1]
                          : 2 * sums[parameter];
}
