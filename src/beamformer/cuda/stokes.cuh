/* A tile's output as Stokes parameters, summed over SUMMED times, which divides 64. */
#pragma once
#include "beamformer/cuda/detect.cuh"
#include "beamformer/cuda/operands.cuh"
#include "kernels/vector.cuh"

constexpr int ROW_SUMS = (TIMES - 1) / SUMMED + 1;
constexpr int PASS_BEAMS =
    EXCHANGE_ROWS / PARAMETERS < COLUMNS ? EXCHANGE_ROWS / PARAMETERS : COLUMNS;

__device__ __forceinline__ void detect_value(const TileSums &sums, int value,
                                             float (&stokes)[PARAMETERS]) {
  float2 x[POLS];
#pragma unroll
  for (int pol = 0; pol < POLS; pol++)
    x[pol] = {float(sums.values[pol][0][value]), float(sums.values[pol][1][value])};
  detect(x, stokes);
}

__device__ __forceinline__ float *row_of(const beamform_arguments &arguments, const Tile &tile,
                                         int beam, int parameter) {
  return (float *)arguments.output +
         ((tile.channel * (long long)BEAMS + beam) * PARAMETERS + parameter) * ROW_SUMS;
}

__device__ __forceinline__ void
store_each_time(const TileSums &sums, const beamform_arguments &arguments, const Tile &tile) {
  int time = tile.time + (row_time(threadIdx.x % 32 / 4, 0) & ~1);
#pragma unroll
  for (int value = 0; value < COLUMNS / 2; value++) {
    int beam = tile.beam + threadIdx.x % 4 * 2 + value / 4 * 8 + value % 2, h = value / 2 % 2;
    float stokes[PARAMETERS];
    detect_value(sums, value, stokes);
#pragma unroll
    for (int p = 0; p < PARAMETERS; p++)
      if (beam < BEAMS && time + h < arguments.times)
        row_of(arguments, tile, beam, p)[time + h] = stokes[p] * arguments.scale * arguments.scale;
  }
}

/* Waits for the four warps that have the same half of the tile. */
__device__ __forceinline__ void await_half() {
  asm volatile("barrier.sync.aligned %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

/* Each thread adds its two times. The rest goes through shared memory, so that the sums of a beam
 * reach neighbouring threads, which store them together. */
__device__ __forceinline__ void store_sums(const TileSums &sums,
                                           const beamform_arguments &arguments, const Tile &tile,
                                           float *exchange) {
  constexpr int PAIRS = SUMMED > 1 ? SUMMED / 2 : 1, HALF_SUMS = 32 / PAIRS;
  unsigned thread = threadIdx.x % 128;
  exchange += threadIdx.x / 128 * EXCHANGE_ROWS * EXCHANGE_ROW_FLOATS;
  int time = tile.time + row_time(thread % 32 / 4, 0);
  int first_sum = (tile.time + threadIdx.x / 128 * 64) / SUMMED;
#pragma unroll
  for (int first = 0; first < COLUMNS; first += PASS_BEAMS) {
    await_half();
#pragma unroll
    for (int i = 0; i < PASS_BEAMS / 4; i++) {
      float one[PARAMETERS], other[PARAMETERS];
      detect_value(sums, first / 2 + i / 2 * 4 + i % 2, one);
      detect_value(sums, first / 2 + i / 2 * 4 + i % 2 + 2, other);
#pragma unroll
      for (int p = 0; p < PARAMETERS; p++) {
        int row = p * PASS_BEAMS + i / 2 * 8 + i % 2 + thread % 4 * 2;
        float both = time < arguments.times ? one[p] : 0;
        if ((time ^ 1) < arguments.times) both += other[p];
        exchange[row * EXCHANGE_ROW_FLOATS + thread / 4] = both;
      }
    }
    await_half();
#pragma unroll 2
    for (unsigned item = thread; item < PARAMETERS * PASS_BEAMS * HALF_SUMS; item += 128) {
      unsigned row = item / HALF_SUMS, beam = tile.beam + first + row % PASS_BEAMS;
      int sum = first_sum + item % HALF_SUMS;
      auto pairs =
          ((const Vector<float, PAIRS> *)(exchange + row * EXCHANGE_ROW_FLOATS))[item % HALF_SUMS];
      float total = pairs[0];
#pragma unroll
      for (int i = 1; i < PAIRS; i++) total += pairs[i];
      if (beam < BEAMS && sum * SUMMED < arguments.times)
        row_of(arguments, tile, beam, row / PASS_BEAMS)[sum] =
            total * arguments.scale * arguments.scale;
    }
  }
}

__device__ __forceinline__ void store_tile(TileSums &sums, const beamform_arguments &arguments,
                                           const Tile &tile, float *exchange) {
  if (SUMMED == 1)
    store_each_time(sums, arguments, tile);
  else
    store_sums(sums, arguments, tile, exchange);
}
