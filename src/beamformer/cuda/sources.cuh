/* The caller's samples and weights, in any format and layout. */
#pragma once
#include "core/codec.h"

/* The complex value at `index`. Little-endian parts that make an aligned word are one load. */
template <int BITS, int CODING, int PARTS, bool HIGH_FIRST, bool PAIRED, long long REAL,
          long long IMAG>
__device__ __forceinline__ float2 load_complex(const unsigned char *from, long long index) {
  unsigned codes[2];
  if constexpr (PAIRED && !HIGH_FIRST && (BITS == 8 || BITS == 16)) {
    unsigned word = BITS == 8 ? __ldg((const unsigned short *)from + index / 2)
                              : __ldg((const unsigned *)from + index / 2);
    codes[REAL] = word & ((1 << BITS) - 1), codes[IMAG] = word >> BITS;
  } else {
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
      long long at = index + (part ? IMAG : REAL);
      codes[part] = HIGH_FIRST || BITS < 16 ? load_code(from, at, BITS, HIGH_FIRST)
                    : BITS == 16            ? __ldg((const unsigned short *)from + at)
                                            : __ldg((const unsigned *)from + at);
    }
  }
  return {code_value(codes[0], BITS, CODING),
          PARTS == 2 ? code_value(codes[1], BITS, CODING) : 0.0f};
}

struct Samples {
  static constexpr int ROWS = TIMES,
                       ROUNDING = OPERANDS == OPERANDS_HALF ? CODING_F16 : WEIGHT_ROUNDING;
  static constexpr int CHUNK_WORDS = SAMPLE_CHUNK_WORDS;
  static constexpr bool RECEIVERS_CLOSE = SAMPLE_RECEIVERS_CLOSE;

  static __device__ float2 load(const unsigned char *from, int channel, int pol, int time,
                                int receiver) {
    return load_complex<SAMPLE_BITS, SAMPLE_CODING, SAMPLE_PARTS, SAMPLE_HIGH_FIRST, SAMPLE_PAIRED,
                        SAMPLE_REAL, SAMPLE_IMAG>(from, SAMPLE_CHANNEL(channel) + SAMPLE_POL(pol) +
                                                            SAMPLE_TIME(time) +
                                                            SAMPLE_RECEIVER(receiver));
  }
};

struct Weights {
  static constexpr int ROWS = BEAMS, ROUNDING = WEIGHT_ROUNDING, CHUNK_WORDS = 1;
  static constexpr bool RECEIVERS_CLOSE = true;

  static __device__ float2 load(const unsigned char *from, int channel, int pol, int beam,
                                int receiver) {
    return load_complex<WEIGHT_BITS, WEIGHT_CODING, 2, WEIGHT_HIGH_FIRST, WEIGHT_PAIRED,
                        WEIGHT_REAL, WEIGHT_IMAG>(from, WEIGHT_CHANNEL(channel) + WEIGHT_POL(pol) +
                                                            WEIGHT_TIME(beam) +
                                                            WEIGHT_RECEIVER(receiver));
  }
};
