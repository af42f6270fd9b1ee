#include "delay_sum/cpu/kernel.h"

#ifdef __x86_64__
enum { LANES = 4, VECTORS = 1 };
#define TARGET AVX2
#define KERNEL echo_pairs_avx2
#include "delay_sum/cpu/kernel.inc"
#endif
