/* The search for flagged outputs. Each series is cut into granules as long as an output's window,
 * from the start of the first window. A window then holds the end of one granule and the start of
 * the next, so the last and the first lost sample of each settle it. */
#ifndef RYLE_DEDISPERSER_CUDA_CARRYOVER_ABI_H
#define RYLE_DEDISPERSER_CUDA_CARRYOVER_ABI_H

#include "dedisperser/dedisperser_abi.h"

enum { CARRYOVER_THREADS = 256, SEARCH_RUN = 32 };

typedef struct {
  dedisperser_span span;
  /* [channel][receiver][granule][2]: 0 if nothing is lost, else 1 + the offset of the last lost
   * sample, and the granule's length less the offset of the first. */
  unsigned *bounds;
  long long granules;
} flag_search;

#endif
