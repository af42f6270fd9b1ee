/* Puts the pieces of one source in the order of time, and flags what never comes. */
#ifndef RYLE_FORMATS_READERS_SORTER_H
#define RYLE_FORMATS_READERS_SORTER_H

#include "formats/readers/placement.h"

typedef struct {
  int64_t time; /* up to which it is filled or flagged */
  bool in_gap;
} lane_progress;

/* All times are the source's. */
typedef struct {
  source *source;
  const placement *placement;
  int64_t first_lane; /* in the buffer */
  int64_t first_time; /* what comes before is not wanted */
  int64_t lane_count;
  lane_progress *lanes;
  piece *held; /* pieces that came early: a heap, with the earliest on top */
  int64_t held_count, depth;
  bool ended;
} sorter;

/* `index` counts the selected sources. */
ryle_status sorter_start(sorter *self, source *from, const placement *plan, int64_t index,
                         int64_t first_time);
void sorter_free(sorter *self);

/* Fills a buffer that starts at `origin` up to `*end`, and lowers that where a pipe ends. */
ryle_status sorter_fill(sorter *self, int64_t origin, int64_t *end, ryle_reader_block *block);

/* Goes through the rest of the source, for the counters. */
ryle_status sorter_drain(sorter *self);

#endif
