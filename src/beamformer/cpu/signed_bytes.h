/* For kernels that multiply signed bytes by signed bytes.
 *
 * A sample (a, b) meets its weight (c, d) as (c, -d - 1) for the real part and as (d, c) for the
 * imaginary one, which negates nothing, so -128 is exact. The real part then lacks the sum of the
 * samples' b. That depends on the time alone, and the sums start from it. */
#ifndef RYLE_BEAMFORMER_CPU_SIGNED_BYTES_H
#define RYLE_BEAMFORMER_CPU_SIGNED_BYTES_H

#include "beamformer/cpu/kernel.h"

/* Its product with a word of samples is the sum of their b. */
enum { IMAGINARY_ONES = 0x01000100 };

static inline void expand_signed_bytes(const word32 *row, int64_t steps, int64_t tile_beams,
                                       int64_t grain, word32 *forms) {
  const word32 real_bytes = 0x00ff00ff;
  for (int64_t first = 0; first < steps; first += grain, forms += tile_beams * 2 * grain)
    for (int64_t k = 0; k < grain; k++) {
      word32 weights = row[first + k];
      forms[k] = weights ^ ~real_bytes;
      forms[grain + k] = (weights & real_bytes) << 8 | (weights >> 8 & real_bytes);
    }
}

#endif
