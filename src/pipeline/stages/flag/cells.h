/* What the kurtosis test found in each channel's blocks, over all inputs. */
#ifndef RYLE_PIPELINE_STAGES_FLAG_CELLS_H
#define RYLE_PIPELINE_STAGES_FLAG_CELLS_H

#include "pipeline/graph/stage.h"

typedef struct {
  float power;          /* the inputs' mean, each over its usual one */
  int32_t tests, highs; /* the inputs that were tested, and that failed as pulses do */
} cell;

typedef struct {
  const stream_info *stream;
  double block_seconds;
  int64_t most_blocks;
  int64_t first, blocks; /* of the stream, which the cells now hold */
  cell *cells;           /* [channel][block] */
} cell_grid;

static inline const cell *cell_at(const cell_grid *grid, int64_t channel, int64_t block) {
  return &grid->cells[channel * grid->blocks + block];
}

#endif
