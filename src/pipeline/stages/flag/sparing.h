/* Tells a pulsar's own pulses from interference, among the blocks that fail the kurtosis test.
 *
 * A block is spared if its channel is otherwise quiet, and either it lies on a sweep of the right
 * DM, or blocks fail at its phase turn after turn. A cell is one channel's block, of all inputs. */
#ifndef RYLE_PIPELINE_STAGES_FLAG_SPARING_H
#define RYLE_PIPELINE_STAGES_FLAG_SPARING_H

#include "pipeline/stages/flag/recurrence.h"
#include "pipeline/stages/flag/sweep.h"

#include <ryle/flagger.h>

typedef struct {
  double tests, failures; /* lately, of the blocks that were not spared */
} channel_record;

typedef struct {
  cell_grid grid;
  int64_t inputs;
  double scatter; /* of a block's power, as a share of it */
  double sigma;   /* if not 0, blocks fail by their power instead, beyond so many scatters */
  float *levels;  /* [channel][input]: the usual power, */
  int32_t *seen;  /* and the blocks that it rests on */
  channel_record *records;
  sweeps tracks;
  recurrence *pulsars;
  int64_t pulsar_count;
} sparing;

/* Set the members up to `sigma` first, and the grid's up to `most_blocks`. `periods` has one for
 * each DM, or is NULL. */
ryle_status sparing_open(sparing *self, stage *owner, const double *dms, const double *periods,
                         int64_t count);

/* Takes the findings of the next blocks, once the pulsars' phases are set, and writes the verdicts.
 * Returns whether any differs from the test's. */
bool sparing_judge(sparing *self, ryle_flagger_finding *findings, int64_t blocks,
                   uint8_t *verdicts);

#endif
