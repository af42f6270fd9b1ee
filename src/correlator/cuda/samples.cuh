/* The caller's samples and flags, in any format and layout. */
#pragma once
#include "kernels/load_sample.cuh"

/* One input in one channel. */
struct Series {
  const unsigned char *samples, *flags;
  long long start;

  __device__ Series(const unsigned char *all_samples, const unsigned char *all_flags, int channel,
                    int input)
      : samples(all_samples), flags(nullptr),
        start(SAMPLE_CHANNEL(channel) + SAMPLE_RECEIVER(input / POLS) + SAMPLE_POL(input % POLS)) {
    if (FLAG_BLOCKS && all_flags)
      flags = all_flags + (channel / FLAG_CHANNELS * (long long)INPUTS + input) * FLAG_BLOCKS;
  }

  __device__ bool is_flagged(unsigned time) const { return flags && flags[time / FLAG_TIMES]; }

  __device__ float2 sample(unsigned time) const {
    return load_sample<FORMAT_OF(SAMPLE)>(samples, start + SAMPLE_TIME(time));
  }
};
