#include "correlator/cpu/kernel.h"

#ifdef __x86_64__
#include "correlator/cpu/x86.h"

typedef float real;
enum { VECTOR_BYTES = 64, ROWS = 6 };
#define TARGET AVX512
#define KERNEL float_avx512_kernel
#include "correlator/cpu/real_kernel.inc"
#endif
