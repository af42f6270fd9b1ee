/* Finds whether a cell lies on the track of a dispersed pulse: whether the cells that the same
 * pulse would reach at other frequencies are bright too, and those beside that track are not. */
#ifndef RYLE_PIPELINE_STAGES_FLAG_SWEEP_H
#define RYLE_PIPELINE_STAGES_FLAG_SWEEP_H

#include "pipeline/stages/flag/cells.h"

enum { SWEEP_POINTS = 64, MOST_SWEEPS = 16 };

typedef struct {
  int64_t count;
  double dms[MOST_SWEEPS];
  int64_t channels[SWEEP_POINTS];           /* of points that are spread over the band */
  double blocks[MOST_SWEEPS][SWEEP_POINTS]; /* by which each is late */
  int64_t history;                          /* the blocks that `bright` holds */
  uint8_t *bright;                          /* [channel][block of the stream % history] */
  double threshold;                         /* of a bright cell's power */
} sweeps;

ryle_status sweeps_open(sweeps *self, stage *owner, const cell_grid *grid, const double *dms,
                        int64_t count, double threshold);
void sweeps_add(sweeps *self, const cell_grid *grid);
bool sweeps_spare(const sweeps *self, const cell_grid *grid, int64_t channel, int64_t block);

#endif
