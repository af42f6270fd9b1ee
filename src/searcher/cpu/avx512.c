#include "searcher/cpu/loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VARIANT searcher_avx512
#define NAME "avx512"
#define LACKS lacks_avx512
#define TARGET AVX512
#define VECTOR_BYTES 64
#define WIDEN_BYTES(from) _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)(from)))
#define WIDEN_SHORTS(from) _mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)(from)))
#include "searcher/cpu/loops.inc"
#endif
