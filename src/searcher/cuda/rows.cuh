/* Sums the channels of a sub-band into rows. A block loads a tile of them, with the four quarters'
 * samples, plus 128, in the bytes of a word. Each warp then makes one row at a time. */
#pragma once
#include "kernels/vector.cuh"
#include "searcher/cuda/kernels_abi.h"

constexpr int ROW_TILE = 32 * ROW_RUNS, LOADED_QUADS = (ROW_TILE + ROW_SPREAD) / 4;

/* Byte j of word i becomes byte i of word j. */
__device__ inline uint4 transpose_bytes(const unsigned (&words)[4]) {
  unsigned low01 = __byte_perm(words[0], words[1], 0x5140);
  unsigned low23 = __byte_perm(words[2], words[3], 0x5140);
  unsigned high01 = __byte_perm(words[0], words[1], 0x7362);
  unsigned high23 = __byte_perm(words[2], words[3], 0x7362);
  return make_uint4(__byte_perm(low01, low23, 0x5410), __byte_perm(low01, low23, 0x7632),
                    __byte_perm(high01, high23, 0x5410), __byte_perm(high01, high23, 0x7632));
}

__device__ inline void load_channels(const rows_args &args, const row_group &group, int first_time,
                                     uint4 *tile) {
  long long first_row = (long long)(args.first_beam + blockIdx.y) * args.channels;
#pragma unroll 5
  for (int i = threadIdx.x; i < SUBBAND_CHANNELS * LOADED_QUADS; i += SEARCH_THREADS) {
    int slot = i / LOADED_QUADS, channel = __ldg(&group.channels[slot]);
    int time = first_time - __ldg(&group.lags[slot]) + i % LOADED_QUADS * 4;
    const signed char *past = ring_row(&args.ring, first_row + max(channel, 0));
    unsigned words[4];
#pragma unroll
    for (int quarter = 0; quarter < 4; quarter++) {
      int index = ring_index(&args.ring, time + quarter * (args.ring.times / 4));
      unsigned word = __ldg((const unsigned *)(past + index));
      words[quarter] = (channel < 0 ? 0 : word) ^ 0x80808080;
    }
    tile[i] = transpose_bytes(words);
  }
}

extern "C" __global__ __launch_bounds__(SEARCH_THREADS, 3) void search_rows(const rows_args args) {
  __shared__ uint4 tile[SUBBAND_CHANNELS * LOADED_QUADS];
  row_job job = args.jobs[blockIdx.x];
  const row_group &group = args.groups[job.group];
  load_channels(args, group, job.first_time, tile);
  __syncthreads();
  int lane = threadIdx.x % 32;
  uint2 *elements = (uint2 *)args.elements + blockIdx.y * args.beam_elements;
  for (int row = threadIdx.x / 32; row < group.rows; row += SEARCH_THREADS / 32) {
    const row_layout &layout = args.layouts[group.first_row + row];
    int first = layout.first_time, end = layout.end_time, origin = layout.origin;
    if (job.first_time >= end || job.first_time + ROW_TILE <= first) continue;
    auto starts = *(const Vector<unsigned, ROW_CHANNELS / 4> *)layout.starts;
    /* Bytes carry into each other in `whole`. Taking away the odd ones leaves the even ones. */
    unsigned whole[ROW_RUNS] = {}, odd[ROW_RUNS] = {};
#pragma unroll
    for (int slot = 0; slot < SUBBAND_CHANNELS; slot++) {
      const unsigned *from = (const unsigned *)(tile + slot * LOADED_QUADS) + lane +
                             __byte_perm(starts[slot / 4], 0, 0x4440 + slot % 4);
#pragma unroll
      for (int run = 0; run < ROW_RUNS; run++) {
        unsigned word = from[32 * run];
        whole[run] += word;
        odd[run] += __byte_perm(word, 0, 0x4341);
      }
    }
#pragma unroll
    for (int run = 0; run < ROW_RUNS; run++) {
      int time = job.first_time + 32 * run + lane;
      if (time >= first && time < end)
        elements[origin + time] = make_uint2(whole[run] - (odd[run] << 8), odd[run]);
    }
  }
}
