#include "nudft/cpu/tile.h"

#ifdef __x86_64__
enum { LANES = 8, GROUP = 6 };
#define LOW_WORDS 0, 2, 4, 6, 8, 10, 12, 14
#define TARGET __attribute__((target("avx2,fma")))
#define KERNEL add_run_avx2
#include "nudft/cpu/kernel.inc"
#endif
