/* Adds a call's samples to a ring. A row of blocks has one channel of one beam. */
#pragma once
#include "searcher/cuda/kernels_abi.h"

template <class T>
__device__ inline void store_in_ring(const search_ring &ring, int time, T value) {
  signed char *past = ring_row(&ring, blockIdx.x);
  int index = ring_index(&ring, time);
  *(T *)(past + index) = value;
  if (index < RING_MIRROR) *(T *)(past + index + ring.length) = value;
}

__device__ inline int add_bytes(int sum, unsigned word) {
  asm("dp4a.s32.s32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word));
  return sum;
}

extern "C" __global__ void search_append(const append_args args) {
  const search_ring &ring = args.ring;
  const signed char *samples = args.call.samples + (long long)blockIdx.x * args.call.times;
  int first = blockIdx.y * SEARCH_THREADS + threadIdx.x, step = gridDim.y * SEARCH_THREADS;
  unsigned any = 0;
  if (ring.decimation == 1) {
#pragma unroll 4
    for (int t = 16 * first; t < ring.times; t += 16 * step) {
      uint4 bytes = __ldg((const uint4 *)(samples + t));
      any |= bytes.x | bytes.y | bytes.z | bytes.w;
      store_in_ring(ring, t, bytes);
    }
  } else {
    float scale = decimation_scale(ring.decimation);
    for (int t = 4 * first; t < ring.times; t += 4 * step) {
      const unsigned *words = (const unsigned *)(samples + t * ring.decimation);
      unsigned packed = 0;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int sum = 0;
        if (ring.decimation == 2) {
          unsigned pair = __ldg(words + i / 2) >> i % 2 * 16 & 0xffff;
          any |= pair;
          sum = add_bytes(sum, pair);
        }
        for (int k = 0; k < ring.decimation / 4; k++) {
          unsigned word = __ldg(words + i * (ring.decimation / 4) + k);
          any |= word;
          sum = add_bytes(sum, word);
        }
        packed |= (unsigned)(unsigned char)decimated(sum, scale) << 8 * i;
      }
      store_in_ring(ring, t, packed);
    }
  }
  if (__syncthreads_or(any != 0) && threadIdx.x == 0)
    args.call.last_live[blockIdx.x] = args.call.number;
}
