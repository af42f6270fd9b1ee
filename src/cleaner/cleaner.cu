/* The cleaner's kernels. A thread block shares the steps that reduce a row or a beam. */
#define GROUP_LANES 256
#include "cleaner/cleaner_abi.h"

static_assert(GROUP_LANES == CLEANER_THREADS);

/* Neighbouring threads read along whichever axis is faster, and write along time. */
extern "C" __global__ void cleaner_gather(const gather_args args) {
  __shared__ float values[GATHER_TILE][GATHER_TILE + 1];
  __shared__ int gains[GATHER_TILE][GATHER_TILE + 1];
  const cleaner_input &input = args.input;
  int first = blockIdx.x * GATHER_TILE, lowest = blockIdx.y * GATHER_TILE, beam = blockIdx.z;
  bool along_time = llabs(input.strides.time) <= llabs(input.strides.channel);
  int fast = threadIdx.x % GATHER_TILE;
#pragma unroll
  for (int k = 0; k < GATHER_TILE; k += CLEANER_THREADS / GATHER_TILE) {
    int slow = k + threadIdx.x / GATHER_TILE;
    int t = along_time ? fast : slow, channel = along_time ? slow : fast;
    float value = 0;
    if (first + t < input.times && lowest + channel < args.window.channels)
      gains[channel][t] = load_power(&input, beam, lowest + channel, first + t, &value);
    values[channel][t] = value;
  }
  __syncthreads();
  for (int slow = threadIdx.x / GATHER_TILE; slow < GATHER_TILE;
       slow += CLEANER_THREADS / GATHER_TILE)
    if (first + fast < input.times && lowest + slow < args.window.channels)
      store_power(&args.window, beam, lowest + slow, input.first_time + first + fast,
                  values[slow][fast], gains[slow][fast]);
}

extern "C" __global__ void cleaner_measure(const cleaner_window window) {
  measure_row(&window, blockIdx.x);
}

extern "C" __global__ void cleaner_judge(const cleaner_window window) {
  long long row = (long long)blockIdx.x * CLEANER_THREADS + threadIdx.x;
  if (row < window.beams * window.channels) judge_row(&window, (int)row);
}

extern "C" __global__ void cleaner_add(const cleaner_window window) {
  int time = blockIdx.x * blockDim.x + threadIdx.x;
  float room[4];
  if (time < window.times) add_channels(&window, blockIdx.y, time, 1, room);
}

extern "C" __global__ void cleaner_screen(const cleaner_window window) {
  screen_times(&window, blockIdx.x);
}

extern "C" __global__ void cleaner_write(const cleaner_window window) {
  write_row(&window, blockIdx.x);
}
