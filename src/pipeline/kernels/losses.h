/* Keeps count of what a stage's input has lacked of late, on the device, so that a pass can ask how
 * much any stretch of it lacked. It costs nothing while nothing is missing. */
#ifndef RYLE_PIPELINE_KERNELS_LOSSES_H
#define RYLE_PIPELINE_KERNELS_LOSSES_H

#include "pipeline/graph/stage.h"
#include "pipeline/kernels/losses_abi.h"
#include "pipeline/kernels/pass.h"

typedef struct {
  loss_call call; /* for losses_before */
  int64_t rows;
  int64_t taken; /* the position of the next block; the owner may set that of the first */
  int64_t lossy_until;
  bool counting; /* the ring holds the latest block */
} loss_ring;

/* The owner has set the call's rows, flags and granule. `reach` is how far before a block's start
 * it will ask. */
ryle_status losses_open(loss_ring *self, stage *owner, int64_t rows, double reach);

/* The passes are of a file that includes losses_abi.h. Nothing before `needed_from` will be asked
 * for again. */
ryle_status losses_take(loss_ring *self, const pass_set *passes, const stream_block *block,
                        double needed_from);

/* Whether anything from that position on may be missing. If not, the ring must not be asked. */
static inline bool has_losses(const loss_ring *self, double from) {
  return self->counting && from < (double)self->lossy_until;
}

#endif
