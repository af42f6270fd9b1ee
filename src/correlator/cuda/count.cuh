/* The number of valid samples in each visibility. */
#pragma once
#include "correlator/cuda/correlate_abi.h"
#include "correlator/cuda/sums.cuh"

constexpr int FLAG_WORDS = (FLAG_BLOCKS + 31) / 32;

#if FLAG_BLOCKS
/* Each warp turns 32 flags into a word. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    pack_flags(const count_arguments arguments) {
  long long index = (blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x) / 32;
  long long row = index / FLAG_WORDS;
  if (row >= (long long)FLAG_GROUPS * INPUTS) return;
  int word = index % FLAG_WORDS,
      block = arguments.begin / FLAG_TIMES + 32 * word + threadIdx.x % 32;
  bool valid =
      block <= (arguments.end - 1) / FLAG_TIMES && !arguments.flags[row * FLAG_BLOCKS + block];
  unsigned bits = __ballot_sync(~0u, valid);
  if (threadIdx.x % 32 == 0)
    arguments.valid_bits[(row / INPUTS * FLAG_WORDS + word) * INPUTS + row % INPUTS] = bits;
}
#endif

__device__ __forceinline__ long long valid_times(const count_arguments &arguments, int group, int i,
                                                 int j) {
  if (!FLAG_BLOCKS || !arguments.flags) return arguments.end - arguments.begin;
  const unsigned *bits = arguments.valid_bits + (long long)group * FLAG_WORDS * INPUTS;
  auto both = [=](long long word) { return bits[word * INPUTS + i] & bits[word * INPUTS + j]; };
  int last = (arguments.end - 1) / FLAG_TIMES - arguments.begin / FLAG_TIMES, blocks = 0;
#pragma unroll 4
  for (int word = 0; word <= last / 32; word++) blocks += __popc(both(word));
  /* The first and the last block may reach outside the times to sum. */
  long long times = (long long)blocks * FLAG_TIMES;
  if (both(0) & 1) times -= arguments.begin % FLAG_TIMES;
  if (both(last / 32) >> last % 32 & 1) times -= FLAG_TIMES - 1 - (arguments.end - 1) % FLAG_TIMES;
  return times;
}

extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    count(const count_arguments arguments) {
  long long index = blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x;
  int fast = index % INPUTS, slow = index / INPUTS % INPUTS, group = index / INPUTS / INPUTS;
  Place place = CONJUGATE_LO ? place_of(slow, fast) : place_of(fast, slow);
  if (group >= FLAG_GROUPS || !place.exists) return;
  long long *count = arguments.counts + (long long)group * VISIBILITIES + place.index;
  *count = (arguments.add ? *count : 0) + valid_times(arguments, group, fast, slow);
}
