/* Flags as bits, and from them the number of valid samples in each visibility. */
#pragma once
#include "correlator/cuda/correlate_abi.h"
#include "correlator/cuda/sums.cuh"

constexpr int FLAG_WORDS = (FLAG_BLOCKS + 31) / 32;

#if FLAG_BLOCKS
/* A bit for each of 16 aligned bytes that is not 0. Those outside the flags are not read. */
__device__ __forceinline__ unsigned nonzero_bytes(const unsigned char *flags, long long first) {
  constexpr long long BYTES = (long long)FLAG_GROUPS * INPUTS * FLAG_BLOCKS;
  unsigned bits = 0;
  if (first < 0 || first + 16 > BYTES) {
#pragma unroll 1
    for (int i = 0; i < 16; i++)
      if (first + i >= 0 && first + i < BYTES) bits |= (flags[first + i] != 0) << i;
    return bits;
  }
  uint4 chunk = __ldg((const uint4 *)(flags + first));
  unsigned words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
  for (int w = 0; w < 4; w++) {
    unsigned ones = (((words[w] & 0x7f7f7f7f) + 0x7f7f7f7f | words[w]) & 0x80808080) >> 7;
    bits |= ones * 0x01020408 >> 24 << 4 * w;
  }
  return bits;
}

/* Each thread turns 32 flags into a word. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    pack_flags(const count_arguments arguments) {
  long long index = blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x;
  long long group = index / INPUTS / FLAG_WORDS;
  int word = index / INPUTS % FLAG_WORDS, first = 32 * word, count = min(FLAG_BLOCKS - first, 32);
  if (group >= FLAG_GROUPS || word < arguments.begin / FLAG_TIMES / 32 ||
      word > (arguments.end - 1) / FLAG_TIMES / 32)
    return;
  long long start = (group * INPUTS + index % INPUTS) * FLAG_BLOCKS + first;
  int early = (unsigned long long)(arguments.flags + start) % 16;
  unsigned long long bits = 0;
#pragma unroll
  for (int byte = 0; byte < 48; byte += 16)
    if (byte < early + count)
      bits |= (unsigned long long)nonzero_bytes(arguments.flags, start - early + byte) << byte;
  arguments.flag_bits[index] = bits >> early & ~0u >> (32 - count);
}
#endif

constexpr int OWN_GROUPS =
    COUNT_GROUPS_PER_THREAD < FLAG_GROUPS ? COUNT_GROUPS_PER_THREAD : FLAG_GROUPS;

/* Adds the times at which either input is flagged, in this lane's share of the flags. */
__device__ __forceinline__ void add_lost_times(const count_arguments &arguments, int first_group,
                                               InputPair of, unsigned (&lost)[OWN_GROUPS]) {
  constexpr long long GROUP_WORDS = (long long)FLAG_WORDS * INPUTS;
  unsigned begin = arguments.begin, last_time = arguments.end - 1;
  unsigned first = begin / FLAG_TIMES, last = last_time / FLAG_TIMES;
  /* The first and the last flag may reach outside the times to sum. */
  unsigned before = begin % FLAG_TIMES, after = FLAG_TIMES - 1 - last_time % FLAG_TIMES;
#pragma unroll(OWN_GROUPS > 2 ? 1 : 4)
  for (unsigned word = first / 32 + threadIdx.x % COUNT_LANES; word <= last / 32;
       word += COUNT_LANES) {
    const unsigned *row =
        arguments.flag_bits + first_group * GROUP_WORDS + (long long)word * INPUTS;
    unsigned first_bit = word == first / 32 ? 1 << first % 32 : 0,
             last_bit = word == last / 32 ? 1 << last % 32 : 0;
    unsigned summed = (first_bit ? -first_bit : ~0u) & 2 * last_bit - 1, either[OWN_GROUPS] = {};
#pragma unroll
    for (int n = 0; n < OWN_GROUPS; n++)
      if (FLAG_GROUPS % OWN_GROUPS == 0 || first_group + n < FLAG_GROUPS)
        either[n] = __ldg(row + of.i + n * GROUP_WORDS) | __ldg(row + of.j + n * GROUP_WORDS);
#pragma unroll
    for (int n = 0; n < OWN_GROUPS; n++)
      lost[n] += __popc(either[n] & summed) * unsigned(FLAG_TIMES);
    if (!before && !after) continue;
#pragma unroll
    for (int n = 0; n < OWN_GROUPS; n++)
      lost[n] -= (either[n] & first_bit ? before : 0) + (either[n] & last_bit ? after : 0);
  }
}

/* A thread keeps to one visibility through several channels, since its inputs are dear to find. */
extern "C" __global__ void __launch_bounds__(AUXILIARY_THREADS)
    count(const count_arguments arguments) {
  long long index = (blockIdx.x * (long long)AUXILIARY_THREADS + threadIdx.x) / COUNT_LANES;
  int first = index / VISIBILITIES * OWN_GROUPS;
  if (first >= FLAG_GROUPS) return;
  unsigned lost[OWN_GROUPS] = {};
  if (FLAG_BLOCKS && arguments.flags)
    add_lost_times(arguments, first, inputs_at(index % VISIBILITIES), lost);
  long long *counts = arguments.counts + (long long)first * VISIBILITIES + index % VISIBILITIES;
#pragma unroll
  for (int n = 0; n < OWN_GROUPS; n++) {
    for (int distance = COUNT_LANES / 2; distance; distance /= 2)
      lost[n] += __shfl_xor_sync(~0u, lost[n], distance);
    if (first + n >= FLAG_GROUPS || threadIdx.x % COUNT_LANES) continue;
    long long *count = counts + (long long)n * VISIBILITIES;
    *count = (arguments.add ? *count : 0) + (arguments.end - arguments.begin - lost[n]);
  }
}
