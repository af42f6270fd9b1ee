/* A dedisperser, as its public functions see it. */
#ifndef RYLE_DEDISPERSER_BLOCK_H
#define RYLE_DEDISPERSER_BLOCK_H

#include "dedisperser/problem.h"

/* With aligned channels, the variant writes to `fresh`, and a delay line to the caller. */
typedef struct {
  void *fresh, *ring;
} held_rows;

struct ryle_dedisperser {
  const dedisperser_variant *variant;
  dedisperser_plan plan;
  double *frequencies;       /* the problem's */
  dedisperser_span constant; /* the members that no call changes */
  long long *holds;
  held_rows held_outputs, held_flags;
  int64_t position; /* as on the device, less the whole segments of a graph's replays */
};

#endif
