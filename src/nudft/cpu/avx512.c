#include "nudft/cpu/tile.h"

#ifdef __x86_64__
enum { LANES = 16, GROUP = 12 };
#define LOW_WORDS 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define TARGET __attribute__((target("avx2,fma,avx512f")))
#define KERNEL add_run_avx512
#include "nudft/cpu/kernel.inc"
#endif
