#include "pipeline/kernels/losses.h"

#include "core/integers.h"

ryle_status losses_open(loss_ring *self, stage *owner, int64_t rows, double reach) {
  loss_call *call = &self->call;
  self->rows = rows;
  call->buffer_times = owner->in->shape.times;
  call->flag_blocks = divide_up(call->buffer_times, call->flag_times);
  double granules = ((double)call->buffer_times + reach) / call->granule + TILE_GRANULES + 2;
  for (call->length = TILE_GRANULES; (double)call->length < granules;) call->length *= 2;
  int64_t bytes = 2 * rows * call->length * (int64_t)sizeof(float);
  TRY(stage_alloc_device(owner, bytes, (void *)&call->amounts));
  TRY(stage_alloc_device(owner, bytes, (void *)&call->totals));
  return stage_alloc_device(owner, 2 * bytes / TILE_GRANULES, (void *)&call->bases);
}

ryle_status losses_take(loss_ring *self, const pass_set *passes, const stream_block *block,
                        double needed_from) {
  loss_call *call = &self->call;
  call->position = (double)self->taken;
  call->end = (double)(self->taken += block->times);
  if (block->flags || block->weights) self->lossy_until = self->taken;
  call->goes_on = self->counting;
  self->counting = self->lossy_until && needed_from < (double)self->lossy_until;
  if (!self->counting) return RYLE_OK;
  call->flags = block->flags;
  call->weights = block->weights;
  call->first_time = block->first_time;
  call->first = (long long)(call->position / call->granule);
  call->last = (long long)(call->end / call->granule);
  if (!call->goes_on) call->origin = call->first = call->first / TILE_GRANULES * TILE_GRANULES;
  int64_t tiles = call->last / TILE_GRANULES - call->first / TILE_GRANULES + 1;
  TRY(RUN_PASS(passes, count_losses, call, self->rows * (call->last - call->first + 1)));
  TRY(RUN_PASS(passes, total_tile, call, self->rows * tiles));
  return RUN_PASS(passes, chain_tiles, call, self->rows);
}
