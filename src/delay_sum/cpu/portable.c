#include "delay_sum/cpu/kernel.h"

enum { LANES = 4, VECTORS = 4 };
#define TARGET
#define KERNEL echoes_portable
#include "delay_sum/cpu/kernel.inc"
