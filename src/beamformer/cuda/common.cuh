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
    Coherency own = {};
    add_coherency(x, own);
#pragma unroll
    for (int p = 0; p < PARAMETERS; p++) sums[p] += stokes(own, p);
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
  long long index =
      (blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x) >> (arguments.lanes > 1 ? 5 : 0);
  long long row = index / SUMS;
  unsigned own = index % SUMS, span = arguments.span, from = own * INTEGRATION,
           lane = threadIdx.x & (arguments.lanes - 1);
  if (row >= arguments.rows || from >= arguments.times) return;
  const float *parts = arguments.parts + row * ((TIMES - 1) / span + 1) * arguments.span_sums;
  unsigned last = (min(from + INTEGRATION, unsigned(arguments.times)) - 1) / span;
  double sum = 0;
#pragma unroll 4
  for (unsigned i = from / span + lane; i <= last; i += arguments.lanes)
    sum += parts[i * arguments.span_sums + own - i * span / INTEGRATION];
  for (int distance = arguments.lanes / 2; distance; distance /= 2)
    sum += __shfl_xor_sync(~0u, sum, distance);
  if (!lane) arguments.sums[index] = float(sum);
}
