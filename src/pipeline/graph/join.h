/* Joins the blocks of a team's ranks into one with all receivers and channels, on rank 0. */
#ifndef RYLE_PIPELINE_GRAPH_JOIN_H
#define RYLE_PIPELINE_GRAPH_JOIN_H

#include "pipeline/graph/stage.h"

typedef struct {
  const stream_info *part;
  team_topic topic;
  portion *portions;    /* [rank], along the axis that is split */
  char *own, *arrived;  /* a plane as it is sent, and those of all ranks */
  char *joined[PLANES]; /* on rank 0 */
} rank_join;

/* All ranks call these two. `whole` gets the description of the joined stream, whose `planes`
 * tell only which axes each has. Without a team, that is the stage's input. */
ryle_status join_open(rank_join *self, stage *owner, stream_info *whole);

/* The block is in host memory, and has a level of 1. On rank 0 it becomes the joined one, which
 * lasts until the next call. */
ryle_status join_block(rank_join *self, stream_block *block);

#endif
