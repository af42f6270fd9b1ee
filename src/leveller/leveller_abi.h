/* What every variant of the leveller gets, and the choice of levels that C and CUDA share. */
#ifndef RYLE_LEVELLER_LEVELLER_ABI_H
#define RYLE_LEVELLER_LEVELLER_ABI_H

#include "core/codec.h"

enum { LEVEL_STEPS = 3 * 1024, LEAST_COUNTED_VALUES = 64 };

typedef struct {
  float inner, outer;
} level_pair;

/* The pointers are device memory. */
typedef struct {
  const void *samples;
  const unsigned char *flags; /* or NULL */
  float *output;
  long long first_time, end_time, blocks;
  const level_pair *levels; /* [the share of inner values, from 0 to LEVEL_STEPS] */
  float inner;              /* the size of an inner value, as it is decoded */
} leveller_call;

/* Too few values tell nothing, and get the usual levels. */
CODEC_FUNCTION level_pair levels_of(const leveller_call *call, int inner_values, int values) {
  if (values < LEAST_COUNTED_VALUES) return call->levels[2 * LEVEL_STEPS / 3];
  return call->levels[(inner_values * LEVEL_STEPS + values / 2) / values];
}

#endif
