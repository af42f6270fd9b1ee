/* Portable vectors of floats, for loops that the compiler builds once for each instruction set. */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_VECTORS_H
#define RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_VECTORS_H

enum { LANES = 8 };

/* It may lie at any float of an array. */
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_CPU                                                                               \
  __attribute__((target_clones("arch=x86-64-v3", "default"), optimize("fp-contract=fast")))
#else
#define FOR_EACH_CPU
#endif

#endif
