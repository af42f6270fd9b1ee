/* Finds the phases of a pulsar at which blocks fail in turn after turn. */
#ifndef RYLE_PIPELINE_STAGES_FLAG_RECURRENCE_H
#define RYLE_PIPELINE_STAGES_FLAG_RECURRENCE_H

#include "pipeline/stages/flag/cells.h"

typedef struct {
  double tests, failures, turns;
  int64_t turn;           /* the latest that had a test, plus 1 */
  double latest, most[2]; /* the failures in that turn, and in the two earlier ones with most */
  double cells, logs, squares; /* of the logarithms of the failed cells' powers */
  bool recurs;
  double limit; /* the power up to which a cell is spared; 0 if none is */
} phase_bin;

typedef struct {
  double period,
      phase;      /* the caller sets these for the highest channel's first block in the grid */
  double *delays; /* [channel], in seconds */
  int64_t bin_count;
  phase_bin *bins;
} recurrence;

ryle_status recurrence_open(recurrence *self, stage *owner, const cell_grid *grid, double dm,
                            double period);

/* Learns from the grid's cells. */
void recurrence_add(recurrence *self, const cell_grid *grid);

bool recurrence_spares(const recurrence *self, const cell_grid *grid, int64_t channel,
                       int64_t block);

#endif
