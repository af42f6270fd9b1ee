/* The stage that the graph puts between one on the CPU and one on another device, either way. */
#include "pipeline/graph/graph.h"

#include <string.h>

static ryle_status open_transfer(stage *self) {
  memcpy(self->out.info.planes, self->in->planes, sizeof self->in->planes);
  return use_buffers(&self->out);
}

static ryle_status take(stage *self, const stream_block *block) {
  bool uploads = device_facts(self->in->on.device).kind == RYLE_CPU;
  device_queue link = uploads ? self->on : self->in->on;
  stream_block buffers, moved = *block;
  TRY(reserve_block(&self->out, &buffers));
  for (int i = 0; i < PLANES; i++) {
    const plane_format *plane = &self->in->planes[i];
    if (!block->planes[i] || plane->on_host) continue;
    moved.planes[i] = buffers.planes[i];
    TRY((uploads ? ryle_upload : ryle_download)(link.device, link.stream, moved.planes[i],
                                                block->planes[i], used_bytes(plane, block)));
  }
  /* The CPU's stages use their buffers at once. They then overlap with this block's kernels. */
  TRY(ryle_stream_finish(link.device, link.stream));
  hand_on(&self->out, &moved);
  return RYLE_OK;
}

const stage_kind transfer_stage = {.name = "transfer", .open = open_transfer, .take = take};
