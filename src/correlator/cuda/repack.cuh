/* Turns any samples into blocked ones that the tensor cores take. */
#pragma once
#include "correlator/cuda/correlate_abi.h"
#include "correlator/cuda/samples.cuh"
#include "kernels/half.cuh"

constexpr int CODE_BITS = 2 * OPERAND_BITS;

/* The stored form of one sample, as an operand. */
__device__ __forceinline__ unsigned long long operand_code(const Series &series, unsigned time) {
  if (KEEPS_CODES) {
    long long index = (series.start + SAMPLE_TIME(time)) / 2;
    if (CODE_BITS == 8) return __ldg(series.samples + index);
    if (CODE_BITS == 16) return __ldg((const unsigned short *)series.samples + index);
    if (CODE_BITS == 32) return __ldg((const unsigned *)series.samples + index);
    return __ldg((const unsigned long long *)series.samples + index);
  }
  float2 sample = series.sample(time);
  if (CODE_BITS == 64)
    return __float_as_uint(sample.x) | (unsigned long long)__float_as_uint(sample.y) << 32;
  if (!WHOLE_OPERANDS) return pack_halves(sample);
  constexpr unsigned BITS = OPERAND_BITS % 32, MASK = (1 << BITS) - 1;
  return (int(sample.x * OPERAND_SCALE) & MASK) | (int(sample.y * OPERAND_SCALE) & MASK) << BITS;
}

/* Half a block of one input. Times past the end are not read: they may lie past the buffer. */
template <bool CHECKED>
__device__ __forceinline__ uint4 operand_chunk(const repack_arguments &arguments,
                                               const Series &series, unsigned first_time) {
  unsigned words[4] = {};
#pragma unroll
  for (int n = 0; n < BLOCK_TIMES / 2; n++) {
    if (CHECKED && first_time + n >= arguments.end) continue;
    unsigned long long code = operand_code(series, first_time + n);
    words[n * CODE_BITS / 32] |= unsigned(code) << n * CODE_BITS % 32;
    if (CODE_BITS == 64) words[2 * n % 4 + 1] = code >> 32;
  }
  return {words[0], words[1], words[2], words[3]};
}

/* A thread makes chunks of 16 bytes. Neighbours take the other half, the other polarisation, and
 * then the axis along which the caller's samples lie closest, so that loads coalesce. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    repack(const repack_arguments arguments) {
  enum { RECEIVER = 0, CHANNEL = 2, TIME = 3 }; /* as ryle_axis */
  constexpr int ORDER[] = {REPACK_ORDER};
  unsigned first_block = arguments.begin / BLOCK_TIMES;
  unsigned lengths[4] = {INPUTS / POLS, 0, unsigned(arguments.channels),
                         (arguments.end - 1) / BLOCK_TIMES + 1 - first_block};
  uint4 chunks[REPACK_CHUNKS_PER_THREAD];
  long long places[REPACK_CHUNKS_PER_THREAD];
#pragma unroll
  for (int n = 0; n < REPACK_CHUNKS_PER_THREAD; n++) {
    long long index =
        ((long long)blockIdx.x * REPACK_CHUNKS_PER_THREAD + n) * AUXILIARY_THREADS + threadIdx.x;
    unsigned rest = index / (2 * POLS), at[4];
    at[ORDER[0]] = rest % lengths[ORDER[0]], rest /= lengths[ORDER[0]];
    at[ORDER[1]] = rest % lengths[ORDER[1]];
    at[ORDER[2]] = rest / lengths[ORDER[1]];
    places[n] = -1;
    if (at[ORDER[2]] >= lengths[ORDER[2]]) continue;
    unsigned half = threadIdx.x % 2, input = at[RECEIVER] * POLS + threadIdx.x / 2 % POLS;
    unsigned block = first_block + at[TIME], time = (2 * block + half) * (BLOCK_TIMES / 2);
    Series series(arguments.samples, nullptr, arguments.first_channel + at[CHANNEL], input);
    chunks[n] = time + BLOCK_TIMES / 2 > arguments.end
                    ? operand_chunk<true>(arguments, series, time)
                    : operand_chunk<false>(arguments, series, time);
    places[n] = (((long long)at[CHANNEL] * TIME_BLOCKS + block) * INPUTS + input) * 2 + half;
  }
#pragma unroll
  for (int n = 0; n < REPACK_CHUNKS_PER_THREAD; n++)
    if (places[n] >= 0) ((uint4 *)arguments.blocked)[places[n]] = chunks[n];
}
