#include "delay_sum/cpu/kernel.h"

#ifdef __x86_64__
enum { LANES = 8, VECTORS = 4 };
#define TARGET AVX2
#define KERNEL echoes_avx2
#include "delay_sum/cpu/kernel.inc"
#endif
