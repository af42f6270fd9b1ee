/* The stage that gives 2-bit samples levels which follow their power. */
#include "core/integers.h"
#include "pipeline/stages/stages.h"

#include <ryle/leveller.h>

#include <string.h>

enum { BLOCK_VALUES = 512, MOST_OUTPUT_VALUES = 1 << 26 };

typedef struct {
  ryle_leveller *leveller;
  mirrored_buffer values;
  uint8_t *host_flags;
} level_state;

static int64_t parts_of(const stream_info *stream) {
  return is_complex(stream->format.type) ? 2 : 1;
}

bool can_level(const stream_info *stream) {
  return ryle_type_bits(stream->format.type) == 2 &&
         stream->format.encoding != RYLE_TWOS_COMPLEMENT;
}

static ryle_status describe(stage *self) {
  self->out.info.format = (ryle_format){.type = parts_of(self->in) == 2 ? RYLE_CF32 : RYLE_F32};
  return RYLE_OK;
}

static ryle_status plan(stage *self, stream_request *request) {
  const stream_info *in = self->in;
  int64_t times = BLOCK_VALUES / parts_of(in), multiple = max64(self->wanted.multiple, 1);
  int64_t row = in->all_receivers * in->shape.polarizations * in->all_channels * parts_of(in);
  int64_t most = round_up(divide_up(MOST_OUTPUT_VALUES, row), times);
  *request = self->wanted;
  request->multiple = common_multiple(times, multiple);
  request->most_times = request->most_times ? min64(request->most_times, most) : most;
  return RYLE_OK;
}

static bool same(const stage *a, const stage *b) { return true; }

static ryle_status open_leveller(stage *self) {
  level_state *state = self->state;
  const stream_info *in = self->in;
  stream_info *out = &self->out.info;
  ryle_leveller_config config = {.size = sizeof config,
                                 .type = in->format.type,
                                 .encoding = in->format.encoding,
                                 .order = in->format.order,
                                 .receivers = in->shape.receivers,
                                 .polarizations = in->shape.polarizations,
                                 .channels = in->shape.channels,
                                 .times = in->shape.times,
                                 .layout = &in->layout,
                                 .flag_times = in->flag_times,
                                 .flag_channels = in->flag_channels,
                                 .block_times = BLOCK_VALUES / parts_of(in)};
  ryle_leveller_info info = {.size = sizeof info};
  TRY(ryle_leveller_create(self->on.device, &config, &state->leveller));
  TRY(ryle_leveller_describe(state->leveller, &info));
  self->variant = info.variant;
  memcpy(out->planes, in->planes, sizeof out->planes);
  use_floats(out, parts_of(in) == 2 ? RYLE_CF32 : RYLE_F32, &series_major);
  TRY(stage_alloc(self, info.flag_bytes, 1, (void *)&state->host_flags));
  return ryle_alloc(self->on.device, info.output_bytes, &state->values.device);
}

/* For a filter that measures the DC. */
static ryle_status copy_to_host(stage *self, stream_block *block) {
  level_state *state = self->state;
  const plane_format *planes = self->out.info.planes;
  if (!state->values.host && device_facts(self->on.device).kind == RYLE_CPU)
    state->values.host = state->values.device;
  if (!state->values.host)
    TRY(ryle_alloc_host(self->on.device, planes[PLANE_VALUES].bytes, &state->values.host));
  TRY(mirror_download(self->on, state->values, planes[PLANE_VALUES].bytes));
  if (block->flags)
    TRY(ryle_download(self->on.device, self->on.stream, state->host_flags, block->flags,
                      planes[PLANE_FLAGS].bytes));
  block->host_values = state->values.host;
  block->host_flags = block->flags ? state->host_flags : NULL;
  return ryle_stream_finish(self->on.device, self->on.stream);
}

static ryle_status take(stage *self, const stream_block *block) {
  level_state *state = self->state;
  ryle_leveller_args args = {.size = sizeof args,
                             .samples = block->values,
                             .first_time = block->first_time,
                             .times = block->times,
                             .flags = block->flags,
                             .output = state->values.device};
  TRY(ryle_leveller_run(state->leveller, self->on.stream, &args));
  stream_block levelled = *block;
  levelled.values = state->values.device;
  levelled.host_values = levelled.host_flags = NULL;
  if (self->out.host_readers) TRY(copy_to_host(self, &levelled));
  hand_on(&self->out, &levelled);
  return RYLE_OK;
}

static ryle_status close_leveller(stage *self, ryle_status status) {
  level_state *state = self->state;
  ryle_leveller_destroy(state->leveller);
  if (self->on.device) mirror_free(self->on.device, state->values);
  return status;
}

const stage_kind level_stage = {
    .name = "level",
    .block = "leveller",
    .state_bytes = sizeof(level_state),
    .devices = ON_CPU | ON_CUDA,
    .describe = describe,
    .plan = plan,
    .same = same,
    .open = open_leveller,
    .take = take,
    .close = close_leveller,
};
