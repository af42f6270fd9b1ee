/* A searcher, as its public functions see it. */
#ifndef RYLE_SEARCHER_BLOCK_H
#define RYLE_SEARCHER_BLOCK_H

#include "searcher/problem.h"

_Static_assert(sizeof(found_boxcar) == sizeof(ryle_boxcar) &&
                   CHANNEL_VARIANCE == RYLE_CLEAN_NOISE * RYLE_CLEAN_NOISE &&
                   (int)BASELINE >= (int)RYLE_WIDEST_BOXCAR,
               "kernels cannot see searcher.h");

struct ryle_searcher {
  ryle_device *device;
  search_problem problem;
  const searcher_variant *variant;
  void *state;
  search_call call; /* what all calls share, and the number of the latest */
  search_ring rings[MOST_RINGS];
  bool ended;
  int64_t held_bytes;
};

#endif
