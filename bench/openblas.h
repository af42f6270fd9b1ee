/* What the baselines on OpenBLAS share. */
#ifndef RYLE_BENCH_OPENBLAS_H
#define RYLE_BENCH_OPENBLAS_H

#include "bench/bench.h"

/* Independent calls of one routine. */
typedef struct {
  const char *routine;
  int64_t calls;
  void (*call)(const void *work, int64_t index);
  ryle_status (*check)(const void *work);
  const void *work;
} blas_batch;

/* Sets the job's seconds to the quicker of threads across the calls and threads within each. */
ryle_status time_blas_batch(bench_job *job, const blas_batch *batch, char description[static 128]);

/* Allocates `count` complex values, whose parts are whole numbers from -127 to 127. */
ryle_status make_blas_operand(ryle_device *cpu, int64_t count, uint64_t seed, float **values);

#endif
