/* Loading one sample of the buffer that the constants INPUT_* and REAL_INPUT describe. */
#pragma once

#include "core/codec.h"

__device__ inline float input_value(const void *samples, long long index) {
  unsigned code;
  if constexpr (INPUT_BITS == 32 && !INPUT_HIGH_FIRST)
    code = ((const unsigned *)samples)[index];
  else if constexpr (INPUT_BITS == 16 && !INPUT_HIGH_FIRST)
    code = ((const unsigned short *)samples)[index];
  else
    code = load_code((const unsigned char *)samples, index, INPUT_BITS, INPUT_HIGH_FIRST);
  return code_value(code, INPUT_BITS, INPUT_CODING);
}

constexpr bool SIGNED_BYTE_PAIRS =
    INPUT_PAIRED && INPUT_BITS == 8 && INPUT_CODING == CODING_TWOS_COMPLEMENT;

/* The sample at value `index`. Where its parts make one aligned word, that is one load. */
__device__ inline float2 input_sample(const void *samples, long long index) {
  if constexpr (SIGNED_BYTE_PAIRS) {
    char2 pair = __ldg((const char2 *)((const char *)samples + index));
    return INPUT_REAL ? make_float2(pair.y, pair.x) : make_float2(pair.x, pair.y);
  }
  return make_float2(input_value(samples, index + INPUT_REAL),
                     REAL_INPUT ? 0 : input_value(samples, index + INPUT_IMAG));
}
