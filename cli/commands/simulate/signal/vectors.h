/* Portable vectors of floats, for loops that the compiler builds once for each instruction set. */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_VECTORS_H
#define RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_VECTORS_H

#include "core/cpu_clones.h"

enum { LANES = 8 };

/* It may lie at any float of an array. */
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

#endif
