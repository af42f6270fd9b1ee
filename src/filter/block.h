/* A filter, as its public functions see it. */
#ifndef RYLE_FILTER_BLOCK_H
#define RYLE_FILTER_BLOCK_H

#include "filter/problem.h"
#include "filter/schedule.h"

struct ryle_filter {
  const filter_variant *variant;
  filter_plan plan;
  filter_span constant; /* the members that no call changes, and the gains that hold until set */
  double scale;
  double *frequencies; /* the config's, or NULL */
  table_schedule delays, gains;
  int64_t position;       /* as on the device, unless a graph has been replayed */
  int64_t unread_spectra; /* since the counters were read */
};

static inline int64_t filter_latency(const filter_problem *problem) {
  return window_length(&problem->bank) + problem->max_delay;
}

/* The spectra that the first `samples` of a stream make. */
static inline int64_t spectra_made(const filter_problem *problem, int64_t samples) {
  int64_t beyond = samples - filter_latency(problem);
  return beyond < 0 ? 0 : beyond / problem->bank.step + 1;
}

static inline int64_t history_bytes(const filter_problem *problem) {
  return problem->series * problem->history_length * problem->samples.format.parts *
         (int64_t)sizeof(float);
}

#endif
