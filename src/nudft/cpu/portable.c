#include "nudft/cpu/tile.h"

enum { LANES = 4, GROUP = 4 };
#define LOW_WORDS 0, 2, 4, 6
#define TARGET
#define KERNEL add_run_portable
#include "nudft/cpu/kernel.inc"
