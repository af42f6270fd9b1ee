/* What the x86 kernels share. */
#ifndef RYLE_CORRELATOR_CPU_X86_H
#define RYLE_CORRELATOR_CPU_X86_H

#include "correlator/cpu/kernel.h"

#include <immintrin.h>

/* Reads 16 times of 8 int8_t series. Lane i of pairs[k] gets times 2k and 2k + 1 of series i. */
AVX2 static inline void transpose_time_pairs(const char *series, __m256i pairs[8]) {
  UNROLLED for (int64_t half = 0; half < 2; half++) {
    __m256i x[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
      const char *low = series + i * SERIES_BYTES + 16 * half;
      x[i] = _mm256_loadu2_m128i((const void *)(low + 4L * SERIES_BYTES), (const void *)low);
    }
    __m256i early01 = _mm256_unpacklo_epi32(x[0], x[1]), late01 = _mm256_unpackhi_epi32(x[0], x[1]);
    __m256i early23 = _mm256_unpacklo_epi32(x[2], x[3]), late23 = _mm256_unpackhi_epi32(x[2], x[3]);
    pairs[4 * half] = _mm256_unpacklo_epi64(early01, early23);
    pairs[4 * half + 1] = _mm256_unpackhi_epi64(early01, early23);
    pairs[4 * half + 2] = _mm256_unpacklo_epi64(late01, late23);
    pairs[4 * half + 3] = _mm256_unpackhi_epi64(late01, late23);
  }
}

#endif
