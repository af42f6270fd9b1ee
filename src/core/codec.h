/* The meaning of one stored value. C, CUDA and OpenCL all compile this file, so that a format is
 * defined once. Where the format is a constant, each function folds to a few instructions. */
#ifndef RYLE_CORE_CODEC_H
#define RYLE_CORE_CODEC_H

#if defined(__CUDACC_RTC__)
#define CODEC_FUNCTION __device__ __forceinline__
#define CODEC_GLOBAL
#define CODEC_AS_FLOAT(bits) __uint_as_float(bits)
typedef long long codec_index;
#elif defined(__OPENCL_VERSION__)
#define CODEC_FUNCTION static inline
#define CODEC_GLOBAL __global
#define CODEC_AS_FLOAT(bits) as_float((uint)(bits))
typedef long codec_index;
#else
#include <stdint.h>
#define CODEC_FUNCTION static inline
#define CODEC_GLOBAL
#define CODEC_AS_FLOAT(bits)                                                                       \
  (((union {                                                                                       \
     unsigned u;                                                                                   \
     float f;                                                                                      \
   }){.u = (bits)})                                                                                \
       .f)
typedef int64_t codec_index;
#endif

/* How a code turns into a number: a resolved type and encoding, less the width. */
enum {
  CODING_TWOS_COMPLEMENT = 1,
  CODING_OFFSET = 2,
  CODING_HALF_OFFSET = 3,
  CODING_SIGN_MAGNITUDE = 4,
  CODING_MARK5B = 5,
  CODING_E2M1 = 6,
  CODING_E4M3 = 7,
  CODING_E5M2 = 8,
  CODING_BF16 = 9,
  CODING_F16 = 10,
  CODING_F32 = 11,
};

/* The outer level of 2-bit samples, which is the best for Gaussian noise. */
#define CODEC_HIGH_LEVEL 3.316505f

/* Reads the code of value `index`. `high_first` is RYLE_MSB_FIRST or RYLE_BIG_ENDIAN, whichever
 * applies to the width. It touches only the bytes that hold the value, one at a time. */
CODEC_FUNCTION unsigned load_code(CODEC_GLOBAL const unsigned char *bytes, codec_index index,
                                  int bits, int high_first) {
  CODEC_GLOBAL const unsigned char *first = bytes + (index * bits >> 3);
  int skipped = bits % 8 ? (int)(index * bits & 7) : 0;
  int count = (bits + 7) / 8; /* 10 and 12-bit values always lie in two bytes */
  unsigned word = 0;
  for (int i = 0; i < count; i++)
    word |= (unsigned)first[i] << 8 * (high_first ? count - 1 - i : i);
  return word >> (high_first ? 8 * count - bits - skipped : skipped) & ~0u >> (32 - bits);
}

/* A float with `exponent_bits` and `fraction_bits`, taken as having no infinities or NaNs. */
CODEC_FUNCTION float finite_float_value(unsigned code, int exponent_bits, int fraction_bits) {
  unsigned magnitude = code & ((1u << (exponent_bits + fraction_bits)) - 1);
  unsigned rebias = 128u - (1u << (exponent_bits - 1));
  float value = magnitude >> fraction_bits
                    ? CODEC_AS_FLOAT((magnitude << (23 - fraction_bits)) + (rebias << 23))
                    : (float)magnitude * CODEC_AS_FLOAT((rebias + 1 - fraction_bits) << 23);
  return code == magnitude ? value : -value;
}

CODEC_FUNCTION float half_value(unsigned code) {
#ifdef __CUDACC_RTC__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)code));
  return value;
#else
  if ((code & 0x7c00) != 0x7c00) return finite_float_value(code, 5, 10);
  return CODEC_AS_FLOAT(code >> 15 << 31 | 0x7f800000 | (code & 0x3ff) << 13);
#endif
}

/* The value of a code, as the table in ryle/samples.h gives it. */
CODEC_FUNCTION float code_value(unsigned code, int bits, int coding) {
  unsigned top = 1u << (bits - 1);
  if (bits == 1 && coding != CODING_HALF_OFFSET)
    return (code != 0) == (coding == CODING_OFFSET) ? 1.0f : -1.0f;
  if (bits == 2 && coding != CODING_HALF_OFFSET && coding != CODING_TWOS_COMPLEMENT) {
    unsigned outer = coding == CODING_SIGN_MAGNITUDE ? 0xa : 0x9; /* a bit for each code */
    unsigned positive = coding == CODING_OFFSET ? 0xc : coding == CODING_MARK5B ? 0xa : 0x3;
    float level = outer >> code & 1 ? CODEC_HIGH_LEVEL : 1.0f;
    return positive >> code & 1 ? level : -level;
  }
  switch (coding) {
  case CODING_TWOS_COMPLEMENT: return (float)((int)(code ^ top) - (int)top);
  case CODING_OFFSET: return (float)((int)code - (int)top);
  case CODING_HALF_OFFSET: return (float)code - ((float)top - 0.5f);
  case CODING_SIGN_MAGNITUDE: return (float)(code & top ? (int)top - (int)code : (int)code);
  case CODING_E2M1: return finite_float_value(code, 2, 1);
  case CODING_E4M3:
    return (code & 0x7f) == 0x7f ? CODEC_AS_FLOAT(0x7fc00000) : finite_float_value(code, 4, 3);
  case CODING_E5M2: return half_value(code << 8);
  case CODING_BF16: return CODEC_AS_FLOAT(code << 16);
  case CODING_F16: return half_value(code);
  default: return CODEC_AS_FLOAT(code);
  }
}

#endif
