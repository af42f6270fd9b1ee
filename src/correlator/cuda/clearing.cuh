/* Zeroing the samples of a stage that must not count, once they are in shared memory: flagged ones,
 * and those outside the times to sum. They are few, so this costs far less than a pass over all. */
#pragma once
#include "correlator/cuda/count.cuh"
#include "correlator/cuda/stage.cuh"
#include "kernels/global_memory.cuh"

/* Warp w of WARPS looks after the fragments w, w + WARPS and so on of the sides, and each lane
 * after one input in every other of those. So a warp that reads only its own needs no barrier. */
template <int WARPS> class Clearer {
  static constexpr int EACH = (SIDE_INPUTS + (SIDES - 1) * TILE_INPUTS - 1) / (32 * WARPS) + 1;
  static constexpr int STAGE_ROUNDS = (STAGE_TIMES - 1) / 32 + 1;
  static constexpr u32 NONE = ~0u, WORDS_AHEAD = STAGE_ROUNDS / FLAG_TIMES + 1;

  const u32 *bits;  /* of the tile's first channel; null without flags */
  u32 starts[EACH]; /* of each input's flags in `bits`, or NONE if there is no such input */
  u32 words[EACH] = {}, held = NONE; /* word `held` of each one's flags */
  u32 first_place;
  int begin, end;

  __device__ u32 place(u32 n) const { return first_place + n * 32 * WARPS; }

  static __device__ void zero(u32 stage, u32 place, u32 time) {
    u32 at = stage + (SIDES > 1 && place >= SIDE_INPUTS ? SIDE_BYTES : 0) +
             sample_offset(place % SIDE_INPUTS, time);
    store_shared<SAMPLE_BYTES>(at, ZERO_SAMPLES);
    if (SAMPLE_BYTES == 8) store_shared<4>(at + 4, 0);
  }

  __device__ __forceinline__ void hold(u32 word) {
    held = word;
#pragma unroll
    for (int n = 0; n < EACH; n++) {
      if (starts[n] == NONE) continue;
      const u32 *from = bits + (starts[n] + word * INPUTS);
      words[n] = __ldg(from);
      if (word + WORDS_AHEAD < FLAG_WORDS) prefetch(from + WORDS_AHEAD * INPUTS);
    }
  }

  /* For each input with one of the `wanted` flags, the whole warp zeroes the flagged times. */
  __device__ __forceinline__ bool clear_held(u32 stage, u32 first_time, u32 wanted) const {
    u32 lane = threadIdx.x % 32, pending = 0;
#pragma unroll
    for (int n = 0; n < EACH; n++) pending |= words[n] & wanted ? 1 << n : 0;
    u32 lanes = __ballot_sync(~0u, pending);
    if (!lanes) return false;
    u32 masks[STAGE_ROUNDS];
#pragma unroll
    for (int round = 0; round < STAGE_ROUNDS; round++) {
      u32 bit = (first_time + 32 * round + lane) / FLAG_TIMES - 32 * held;
      masks[round] = bit < 32 && 32 * round + lane < STAGE_TIMES ? 1 << bit : 0;
    }
    do {
      u32 owner = 31 - __clz(lanes), flags = words[0], at = place(0);
#pragma unroll
      for (int n = 1; n < EACH; n++)
        if (!(pending & (1 << n) - 1)) flags = words[n], at = place(n);
      flags = __shfl_sync(~0u, flags, owner), at = __shfl_sync(~0u, at, owner);
      if (lane == owner) pending &= pending - 1;
      lanes = __ballot_sync(~0u, pending);
#pragma unroll
      for (int round = 0; round < STAGE_ROUNDS; round++)
        if (flags & masks[round]) zero(stage, at, 32 * round + lane);
    } while (lanes);
    return true;
  }

  /* Past the block in which the times end, a stage arrives as zero bytes. */
  __device__ int dirty_end(int time) const {
    return ZERO_SAMPLES ? time + STAGE_TIMES
                        : min((end + BLOCK_TIMES - 1) & -BLOCK_TIMES, time + STAGE_TIMES);
  }

  __device__ __forceinline__ void clear_outside(u32 stage, int time) const {
#pragma unroll 1
    for (int t = time < begin ? time : max(time, end); t < dirty_end(time);
         t = t + 1 == begin ? end : t + 1)
#pragma unroll
      for (int n = 0; n < EACH; n++)
        if (starts[n] != NONE) zero(stage, unhoisted(place(n)), t - time);
  }

public:
  __device__ Clearer(const correlate_arguments &arguments, const Tile &tile, u32 thread)
      : first_place(thread / 32 * 16 + thread % 32 / 16 * 16 * WARPS + thread % 16),
        begin(arguments.begin), end(arguments.end) {
    u32 channel = arguments.first_channel + tile.channel, group = channel / FLAG_CHANNELS;
#pragma unroll
    for (int n = 0; n < EACH; n++) {
      bool is_row = place(n) >= SIDE_INPUTS;
      u32 local = is_row ? place(n) - SIDE_INPUTS : place(n);
      u32 input = (is_row ? tile.row : tile.column) + local - tile.shift;
      bool staged =
          is_row ? !tile.diagonal() && local < TILE_INPUTS : tile.last() || local < TILE_INPUTS;
      u32 groups_on = TILE_CHANNELS > 1 ? (channel + input / INPUTS) / FLAG_CHANNELS - group : 0;
      starts[n] = staged && input < tile.channels * INPUTS
                      ? groups_on * FLAG_WORDS * INPUTS + input % INPUTS
                      : NONE;
    }
    bits = arguments.flags ? arguments.flag_bits + (long long)group * FLAG_WORDS * INPUTS : nullptr;
    if (has_flags() && tile.first_time < end)
      hold(u32(max(tile.first_time, begin)) / FLAG_TIMES / 32);
  }

  __device__ bool has_flags() const { return FLAG_BLOCKS && bits; }
  __device__ bool is_ragged(int time) const { return time < begin || time + STAGE_TIMES > end; }

  /* Clears the stage that starts at `time`, and returns whether this warp wrote to it. */
  __device__ __forceinline__ bool clear(u32 stage, int time) {
    bool wrote = is_ragged(time);
    u32 first = time, last = time + STAGE_TIMES - 1;
    if (wrote) {
      clear_outside(stage, time);
      first = max(time, begin), last = min(time + STAGE_TIMES, end) - 1;
      if (first > last) return true;
    }
    if (!has_flags()) return wrote;
    first /= FLAG_TIMES, last /= FLAG_TIMES;
    do {
      if (FLAG_WORDS > 1 && first / 32 != held) hold(first / 32);
      wrote |=
          clear_held(stage, time, ~0u << first % 32 & ~0u >> (31 - min(last - 32 * held, 31u)));
      first = 32 * held + 32;
    } while (FLAG_WORDS > 1 && first <= last);
    return wrote;
  }
};
