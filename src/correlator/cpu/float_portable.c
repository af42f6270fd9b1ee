#include "correlator/cpu/kernel.h"

typedef float real;
enum { VECTOR_BYTES = 16, ROWS = 3 };
#define TARGET
#define KERNEL float_portable_kernel
#include "correlator/cpu/real_kernel.inc"
