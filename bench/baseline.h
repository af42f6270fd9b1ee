/* A vendor's library doing the work of one of `ryle bench`'s cases. */
#ifndef RYLE_BENCH_BASELINE_H
#define RYLE_BENCH_BASELINE_H

#include "bench/bench.h"

typedef struct {
  const char *case_name;
  const bench_block *block;
  /* Sets the job's seconds for the same work as Ryle's, and describes what it timed. */
  ryle_status (*run)(bench_job *job, char description[static 128]);
} baseline;

extern const baseline cherk_baseline, cgemm_baseline;

#endif
