/* The inner loops of the CPU variants, which loops.inc defines for each instruction set. */
#ifndef RYLE_SEARCHER_CPU_LOOPS_H
#define RYLE_SEARCHER_CPU_LOOPS_H

#include "device/cpu.h"
#include "searcher/problem.h"

enum { RUN_TIMES = RING_MIRROR, SUBBANDS_AT_ONCE = 8 };

/* `times` is a multiple of RUN_TIMES. */
typedef struct {
  /* Each channel is a ring of `length`, which is read from its start. */
  void (*add_channels)(const signed char *const *channels, const int *starts, int count, int length,
                       int times, int16_t *sums);
  /* Unless `adding`, what `sums` holds is ignored. */
  void (*add_rows)(const int16_t *const *rows, int count, int times, bool adding, unsigned *sums);
  void (*search)(const search_call *call, const search_ring *ring, const search_series *series,
                 const boxcar_scales *scales);
} search_loops;

ryle_status cpu_searcher_create(ryle_device *device, const search_problem *problem,
                                const search_loops *loops, void **state, int64_t *held_bytes);
void cpu_searcher_destroy(void *state);
ryle_status cpu_searcher_run(void *state, ryle_stream stream, const search_call *call,
                             const search_ring rings[MOST_RINGS]);

#endif
