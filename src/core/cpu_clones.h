/* For plain loops that the compiler vectorises, once for each instruction set. */
#ifndef RYLE_CORE_CPU_CLONES_H
#define RYLE_CORE_CPU_CLONES_H

/* A loop that selects between floats is vectorised only if no trap has to be kept. */
#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_CPU                                                                               \
  __attribute__((target_clones("arch=x86-64-v3", "default"),                                       \
                 optimize("fp-contract=fast", "no-trapping-math")))
#else
#define FOR_EACH_CPU
#endif

#endif
