/* The stage that picks one beam's voltages, where they lie, for stages of its own. */
#include "pipeline/stages/stages.h"

#include <string.h>

typedef struct {
  ryle_beams beam;
  int64_t offset; /* in bytes */
  void *
      aligned; /* for a copy, if blocks of an odd length put the beam where no kernel can load it */
} pick_state;

static int64_t beam_of(const stage *self) { return *(const int64_t *)self->config; }

static ryle_status describe(stage *self) {
  const ryle_beams *all = self->in->beams;
  ryle_beams *one = &((pick_state *)self->state)->beam;
  stream_info *out = &self->out.info;
  *one = *all;
  one->count = out->shape.receivers = out->all_receivers = 1;
  one->names = all->names ? all->names + beam_of(self) : NULL;
  one->angles = all->angles + 2 * beam_of(self);
  out->beams = one;
  out->source = NULL;
  return RYLE_OK;
}

static ryle_status open_view(stage *self) {
  pick_state *state = self->state;
  stream_info *out = &self->out.info;
  TRY(ryle_layout_resolve(&out->layout, out->format.type, self->in->shape, NULL));
  state->offset =
      ryle_layout_offset(&out->layout, RYLE_RECEIVER, beam_of(self)) * (int64_t)sizeof(float);
  for (int i = 0; i < out->layout.rank; i++)
    if (out->layout.dimensions[i].axis == RYLE_RECEIVER) out->layout.dimensions[i].length = 1;
  memcpy(out->planes, self->in->planes, sizeof out->planes);
  out->planes[PLANE_VALUES].bytes -= state->offset;
  if (state->offset % 16 == 0) return RYLE_OK;
  return stage_alloc_device(self, out->planes[PLANE_VALUES].bytes, (void *)&state->aligned);
}

static ryle_status take(stage *self, const stream_block *block) {
  const pick_state *state = self->state;
  stream_block picked = *block;
  picked.values = (char *)block->values + state->offset;
  if (state->aligned) {
    TRY(ryle_copy(self->on.device, self->on.stream, state->aligned, picked.values,
                  self->out.info.planes[PLANE_VALUES].bytes));
    picked.values = state->aligned;
  }
  if (picked.beam_angles) picked.beam_angles += 2 * beam_of(self);
  hand_on(&self->out, &picked);
  return RYLE_OK;
}

const stage_kind pick_stage = {
    .name = "pick",
    .config_bytes = sizeof(int64_t),
    .state_bytes = sizeof(pick_state),
    .describe = describe,
    .open = open_view,
    .take = take,
};
