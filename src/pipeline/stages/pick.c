/* The stage that picks one beam's voltages, where they lie, for stages of its own. */
#include "pipeline/stages/stages.h"

#include <string.h>

static int64_t beam_of(const stage *self) { return *(const int64_t *)self->config; }

static ryle_status describe(stage *self) {
  const ryle_beams *all = self->in->beams;
  ryle_beams *one = self->state;
  stream_info *out = &self->out.info;
  *one = *all;
  one->count = out->shape.receivers = out->all_receivers = 1;
  one->names = all->names ? all->names + beam_of(self) : NULL;
  one->angles = all->angles + 2 * beam_of(self);
  out->beams = one;
  out->source = NULL;
  return RYLE_OK;
}

static int64_t offset_bytes(const stage *self) {
  return ryle_layout_offset(&self->in->layout, RYLE_RECEIVER, beam_of(self)) *
         (int64_t)sizeof(float);
}

static ryle_status open_view(stage *self) {
  stream_info *out = &self->out.info;
  memcpy(out->planes, self->in->planes, sizeof out->planes);
  out->planes[PLANE_VALUES].bytes -= offset_bytes(self);
  for (int i = 0; i < out->layout.rank; i++)
    if (out->layout.dimensions[i].axis == RYLE_RECEIVER) out->layout.dimensions[i].length = 1;
  return RYLE_OK;
}

static ryle_status take(stage *self, const stream_block *block) {
  stream_block picked = *block;
  picked.values = (char *)block->values + offset_bytes(self);
  if (picked.beam_angles) picked.beam_angles += 2 * beam_of(self);
  hand_on(&self->out, &picked);
  return RYLE_OK;
}

const stage_kind pick_stage = {
    .name = "pick",
    .config_bytes = sizeof(int64_t),
    .state_bytes = sizeof(ryle_beams),
    .describe = describe,
    .open = open_view,
    .take = take,
};
