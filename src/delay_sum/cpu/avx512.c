#include "delay_sum/cpu/kernel.h"

#ifdef __x86_64__
enum { LANES = 16, VECTORS = 2 };
#define TARGET AVX512
#define KERNEL echoes_avx512
#include "delay_sum/cpu/kernel.inc"
#endif
