/* The caller's samples and weights, in any format and layout. */
#pragma once
#include "kernels/load_sample.cuh"
#include "kernels/operands_abi.h"

struct Samples {
  static constexpr int ROWS = TIMES,
                       ROUNDING = OPERANDS == OPERANDS_HALF ? CODING_F16 : WEIGHT_ROUNDING;
  static constexpr int CHUNK_WORDS = SAMPLE_CHUNK_WORDS, PACKED_CHANNELS = BATCH_CHANNELS;
  static constexpr bool RECEIVERS_CLOSE = SAMPLE_RECEIVERS_CLOSE;

  static __device__ float2 load(const unsigned char *from, int channel, int pol, int time,
                                int receiver) {
    return load_sample<FORMAT_OF(SAMPLE)>(from, SAMPLE_CHANNEL(channel) + SAMPLE_POL(pol) +
                                                    SAMPLE_TIME(time) + SAMPLE_RECEIVER(receiver));
  }
};

struct Weights {
  static constexpr int ROWS = BEAMS, ROUNDING = WEIGHT_ROUNDING;
  static constexpr int CHUNK_WORDS = 1, PACKED_CHANNELS = CHANNELS;
  static constexpr bool RECEIVERS_CLOSE = true;

  static __device__ float2 load(const unsigned char *from, int channel, int pol, int beam,
                                int receiver) {
    return load_sample<FORMAT_OF(WEIGHT)>(from, WEIGHT_CHANNEL(channel) + WEIGHT_POL(pol) +
                                                    WEIGHT_TIME(beam) + WEIGHT_RECEIVER(receiver));
  }
};
