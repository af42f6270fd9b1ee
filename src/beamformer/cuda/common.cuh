/* What every variant's source has beside its own products: the output, and the other kernels. */
#pragma once
#include "beamformer/cuda/detect.cuh"
#include "beamformer/cuda/pack.cuh"
#if DETECTS
#include "beamformer/cuda/stokes.cuh"
#else
#include "beamformer/cuda/voltages.cuh"
#endif

/* A time goes to a warp if its receivers lie close together, and else to a thread. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    sum_incoherently(const incoherent_arguments arguments) {
  constexpr int LANES = Samples::RECEIVERS_CLOSE ? 32 : 1;
  long long index = (blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x) / LANES;
  int channel = index / TIMES, time = index % TIMES;
  if (channel >= CHANNELS || time >= arguments.times) return;
  double sums[PARAMETERS] = {};
#pragma unroll 4
  for (int receiver = threadIdx.x % LANES; receiver < RECEIVERS; receiver += LANES) {
    float2 x[POLS];
#pragma unroll
    for (int pol = 0; pol < POLS; pol++) {
      float weight =
          arguments.weights
              ? arguments.weights[(channel * (long long)RECEIVERS + receiver) * POLS + pol]
              : 1;
      float2 sample = Samples::load(arguments.samples, channel, pol, time, receiver);
      x[pol] = {weight * sample.x, weight * sample.y};
    }
    float stokes[PARAMETERS];
    detect(x, stokes);
#pragma unroll
    for (int p = 0; p < PARAMETERS; p++) sums[p] += stokes[p];
  }
#pragma unroll
  for (int p = 0; p < PARAMETERS; p++) {
    for (int distance = LANES / 2; distance; distance /= 2)
      sums[p] += __shfl_xor_sync(~0u, sums[p], distance);
    if (threadIdx.x % LANES == 0)
      arguments.powers[(channel * (long long)PARAMETERS + p) * TIMES + time] = float(sums[p]);
  }
}

extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    integrate(const integrate_arguments arguments) {
  long long index = blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x;
  long long row = index / SUMS, first = index % SUMS * arguments.ratio;
  if (row >= arguments.rows || first >= arguments.valid) return;
  const float *parts = arguments.parts + row * arguments.row_parts + first;
  int count = min((long long)arguments.ratio, arguments.valid - first);
  double sum = 0;
#pragma unroll 4
  for (int i = 0; i < count; i++) sum += parts[i];
  arguments.sums[index] = float(sum);
}
