/* Seeded random numbers for selftest and bench (SplitMix64). Any value is a valid state. */
#ifndef RYLE_CHECKS_CASES_RANDOM_H
#define RYLE_CHECKS_CASES_RANDOM_H

#include "core/integers.h"

#include <stdint.h>

static inline uint64_t random_bits(uint64_t *state) {
  uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

/* From 0 to count - 1. */
static inline int64_t random_below(uint64_t *state, int64_t count) {
  return (int64_t)(random_bits(state) % (uint64_t)count);
}

#define PICK(state, array) ((array)[random_below(state, COUNT_OF(array))])

static inline float random_between(uint64_t *state, float least, float most) {
  return least + (most - least) * 0x1p-24f * (float)(random_bits(state) >> 40);
}

#endif
