/* The Stokes parameters of one time, as ryle_detection has them. */
#pragma once

__device__ __forceinline__ void detect(const float2 (&pols)[POLS], float (&stokes)[PARAMETERS]) {
  float2 x = pols[0], y = pols[POLS - 1];
  float xx = x.x * x.x + x.y * x.y, yy = y.x * y.x + y.y * y.y;
  float all[] = {POLS == 2 ? xx + yy : xx, xx - yy, 2 * (x.x * y.x + x.y * y.y),
                 2 * (x.x * y.y - x.y * y.x)};
#pragma unroll
  for (int p = 0; p < PARAMETERS; p++) stokes[p] = all[p];
}
