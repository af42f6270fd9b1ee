#include "searcher/cpu/loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VARIANT searcher_avx2
#define NAME "avx2"
#define LACKS lacks_avx2
#define TARGET AVX2
#define VECTOR_BYTES 32
#define WIDEN_BYTES(from) _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)(from)))
#define WIDEN_SHORTS(from) _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)(from)))
#include "searcher/cpu/loops.inc"
#endif
