/* The stage that turns the corner in a team: it takes this rank's receivers in all channels, and
 * hands on all receivers in this rank's channels.
 *
 * A thread of its own exchanges each block, through host memory, while the device filters the next
 * one and works on the one before. So a block is handed on one call late. */
#ifndef RYLE_PIPELINE_CORNER_H
#define RYLE_PIPELINE_CORNER_H

#include "pipeline/drain.h"
#include "source/reader.h"

typedef struct {
  twin_buffer samples, flags;
  float *scales;
  ryle_event *uploaded;
  int64_t times;
  bool flagged;
} turned_block;

typedef struct {
  ryle_team *team;
  lane on;
  const flow_format *input;
  flow_format output;
  consumer next;
  int64_t receiver_unit;
  portion channels; /* this rank's */
  int64_t flags_offset, scale_count;
  drain exchanges;
  char *arrived; /* what one exchange brought, rank by rank */
  float *scales; /* of the block that was handed on last */
  turned_block turned[2];
  int64_t taken, exchanged, handed_on;
} corner;

/* `input` is in the blocked layout. The stage must not move after this. */
ryle_status corner_init(corner *stage, lane on, const flow_format *input, const reader_share *share,
                        int64_t receivers);
ryle_status corner_take(void *stage, const flow_block *block);

/* Hands on the last block. */
ryle_status corner_finish(corner *stage);

/* After a failure, abandon the team first. */
void corner_free(corner *stage);

#endif
