/* The filter's loops for any processor. */
#include "filter/cpu/loops.h"
#include "filter/quantise_abi.h"

#define LOOP static inline
#define FUSED_LOOP LOOP

enum { LANES = 4 };
typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

LOOP lanes multiply_add(lanes a, lanes b, lanes sum) { return a * b + sum; }

LOOP void decode_halves(const uint16_t *codes, int64_t count, float *values) {
  for (int64_t i = 0; i < count; i++) values[i] = half_value(codes[i]);
}

LOOP void encode_halves(const float *values, int64_t count, uint16_t *codes) {
  for (int64_t i = 0; i < count; i++) codes[i] = (uint16_t)narrow_float_code(values[i], 5, 10);
}

#include "filter/cpu/loops_body.h"

const filter_loops filter_portable_loops = ALL_LOOPS;
