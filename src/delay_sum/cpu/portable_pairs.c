#include "delay_sum/cpu/kernel.h"

enum { LANES = 4, VECTORS = 1 };
#define TARGET
#define KERNEL echo_pairs_portable
#include "delay_sum/cpu/kernel.inc"
