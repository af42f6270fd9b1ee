/* Scaling values of any size into the range of fp16. */
#ifndef RYLE_ULTRASOUND_MATRIX_HALF_SCALE_H
#define RYLE_ULTRASOUND_MATRIX_HALF_SCALE_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Infinite if a value is NaN. */
static inline float largest_magnitude(const float *values, int64_t count) {
  int32_t largest = 0; /* as integers, magnitudes keep their order, and a NaN is above all */
  for (int64_t i = 0; i < count; i++) {
    int32_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    bits &= INT32_MAX;
    largest = bits > largest ? bits : largest;
  }
  float magnitude;
  memcpy(&magnitude, &largest, sizeof magnitude);
  return isnan(magnitude) ? INFINITY : magnitude;
}

/* The power of two that brings `largest` just below 2^15. */
static inline float half_scale(double largest) {
  return largest > 0 ? (float)exp2(fmin(fmax(14 - logb(largest), -126), 126)) : 1;
}

#endif
