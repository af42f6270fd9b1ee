#include "correlator/cpu/kernel.h"

#ifdef __x86_64__
#include "correlator/cpu/x86.h"

typedef float real;
enum { VECTOR_BYTES = 32, ROWS = 3 };
#define TARGET AVX2
#define KERNEL float_avx2_kernel
#include "correlator/cpu/real_kernel.inc"
#endif
