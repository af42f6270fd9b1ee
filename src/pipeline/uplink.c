#include "pipeline/uplink.h"

#include "core/error.h"

ryle_status uplink_init(uplink *stage, lane to, const flow_format *format) {
  *stage = (uplink){.to = to, .format = format};
  TRY(ryle_alloc(to.device, format->sample_bytes, &stage->samples));
  return ryle_alloc(to.device, format->flag_bytes, (void **)&stage->flags);
}

void uplink_free(uplink *stage) {
  ryle_free(stage->to.device, stage->samples);
  ryle_free(stage->to.device, stage->flags);
}

ryle_status uplink_take(void *context, const flow_block *block) {
  uplink *stage = context;
  lane to = stage->to;
  TRY(ryle_upload(to.device, to.stream, stage->samples, block->samples,
                  stage->format->sample_bytes));
  if (block->flags)
    TRY(ryle_upload(to.device, to.stream, stage->flags, block->flags, stage->format->flag_bytes));
  /* The CPU's stages reuse their buffers at once. They then overlap with this block's kernels. */
  TRY(ryle_stream_finish(to.device, to.stream));
  flow_block uploaded = {.samples = stage->samples,
                         .flags = block->flags ? stage->flags : NULL,
                         .first_time = block->first_time,
                         .times = block->times};
  return hand_on(stage->next, &uploaded);
}
