/* The least time that a benchmark could take, from rates that are measured on its device. */
#ifndef RYLE_CHECKS_BENCH_CEILING_H
#define RYLE_CHECKS_BENCH_CEILING_H

#include "bench/bench.h"

/* For one device. Start from {0}: each rate is measured when a case first needs it. */
typedef struct {
  double copied_bytes;   /* a second, read plus written */
  double operations[33]; /* a second, by the bits of the operands */
} device_rates;

typedef struct {
  double seconds;    /* 0 if it is not known */
  const char *limit; /* "memory" or "arithmetic" */
} ceiling;

ryle_status find_ceiling(const bench_job *job, device_rates *rates, ceiling *found);

#endif
