/* The kernels that run before and after any variant's own, where the problem needs them. */
#pragma once
#include "core/codec.h"
#include "correlator/cuda/count.cuh"
#if REPACKS
#include "correlator/cuda/repack.cuh"
#endif

#if REDUCES
/* Adds the splits of each channel, in a fixed order, so that results repeat bit for bit. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    reduce(const reduce_arguments arguments) {
  constexpr long long VALUES = 2LL * VISIBILITIES;
  long long index = blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x;
  if (index >= arguments.channels * VALUES) return;
  const TileSum *partial =
      (const TileSum *)arguments.partial_sums + index / VALUES * SPLITS * VALUES + index % VALUES;
  TileSum total = 0;
#pragma unroll 8
  for (int split = 0; split < SPLITS; split++) total += partial[split * VALUES];
  FinalSum *sum = (FinalSum *)arguments.sums + index;
  int wrapped = 0;
  *sum = add_checked(arguments.add ? *sum : FinalSum(0), FinalSum(total), wrapped);
  if (wrapped < 0) *arguments.overflowed = 1;
}
#endif
