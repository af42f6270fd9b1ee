/* The 8-bit products of aarch64, for functions marked NEON_DOT or NEON_I8MM. They are assembly, as
 * the intrinsics tie a function to one version of the architecture, and so clash with -mcpu. */
#ifndef RYLE_DEVICE_NEON_H
#define RYLE_DEVICE_NEON_H

#include "device/cpu.h"

#include <arm_neon.h>

/* Each lane gains the dot product of its four bytes of a and of b. */
NEON_DOT static inline int32x4_t add_dot_products(int32x4_t sums, int8x16_t a, int8x16_t b) {
  __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}

/* Lane 2i + j gains the dot product of half i of a and half j of b. */
NEON_I8MM static inline int32x4_t add_matrix_product(int32x4_t sums, int8x16_t a, int8x16_t b) {
  __asm__("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}

#endif
