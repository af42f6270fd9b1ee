/* Dither of the filter's output, for C and CUDA alike. */
#ifndef RYLE_FILTER_QUANTISE_ABI_H
#define RYLE_FILTER_QUANTISE_ABI_H

#include "core/rounding_abi.h"

/* The finaliser of MurmurHash3: each bit of the result depends on every bit of x. */
CODEC_FUNCTION unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

/* What all the channels of one input's spectrum share. */
CODEC_FUNCTION unsigned dither_key(unsigned long long seed, long long input, long long spectrum) {
  unsigned key = scramble(scramble((unsigned)seed + 1) + (unsigned)(seed >> 32));
  key = scramble(key + (unsigned)input);
  return scramble(scramble(key + (unsigned)(spectrum >> 32)) ^ (unsigned)spectrum);
}

CODEC_FUNCTION unsigned dither_bits(unsigned key, int output_channel) {
  return scramble(key + (unsigned)output_channel * 0x9e3779b9u);
}

/* Uniform between -1/2 and 1/2, with a mean of exactly 0. Part 0 is the real one. */
CODEC_FUNCTION float dither_value(unsigned bits, int part) {
  return ((float)(int)(part ? bits >> 16 : bits & 0xffff) - 32767.5f) * (1.0f / 65536);
}

#endif
