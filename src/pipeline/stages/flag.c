/* The stage that flags interference by its spectral kurtosis. */
#include "core/arguments.h"
#include "pipeline/stages/stages.h"

#include <ryle/flagger.h>

typedef struct {
  ryle_flagger *flagger;
  uint8_t *flags;
} flag_state;

static ryle_status describe(stage *self) {
  const flag_config *config = self->config;
  TRY(check_range("the spectra of a kurtosis test", config->times, RYLE_FLAGGER_MIN_TIMES, 65536));
  if (is_complex(self->in->format.type)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "spectral kurtosis needs complex samples; give `channelizer.channels`");
}

static ryle_status plan(stage *self, stream_request *request) {
  const flag_config *config = self->config;
  *request = self->wanted;
  request->multiple = config->times;
  if (request->steady_times && request->steady_times < config->times)
    ryle_warn("the sky turns too far in the %" PRId64 " spectra of a kurtosis test; with %" PRId64
              ", no signal is lost",
              config->times, request->steady_times);
  return RYLE_OK;
}

static bool same(const stage *a, const stage *b) {
  const flag_config *x = a->config, *y = b->config;
  return x->times == y->times && x->sigma == y->sigma;
}

static ryle_status open_flagger(stage *self) {
  const flag_config *wanted = self->config;
  flag_state *state = self->state;
  const stream_info *in = self->in;
  stream_info *out = &self->out.info;
  ryle_flagger_config config = {
      .size = sizeof config,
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
      .block_times = wanted->times,
      .output_flag_times = 1, /* so that a lost sample costs no valid ones */
      .sigma = wanted->sigma,
  };
  ryle_flagger_info info = {.size = sizeof info};
  TRY(ryle_flagger_create(self->on.device, &config, &state->flagger));
  TRY(ryle_flagger_describe(state->flagger, &info));
  self->variant = info.variant;
  memcpy(out->planes, in->planes, sizeof out->planes);
  use_voltage_flags(out, 1, 1);
  return stage_alloc_device(self, info.output_flag_bytes, (void *)&state->flags);
}

static ryle_status take(stage *self, const stream_block *block) {
  flag_state *state = self->state;
  ryle_flagger_args args = {.size = sizeof args,
                            .samples = block->values,
                            .first_time = block->first_time,
                            .times = block->times,
                            .flags = block->flags,
                            .output_flags = state->flags};
  TRY(ryle_flagger_run(state->flagger, self->on.stream, &args));
  stream_block flagged = *block;
  flagged.flags = state->flags;
  flagged.host_values = flagged.host_flags = NULL;
  hand_on(&self->out, &flagged);
  return RYLE_OK;
}

static ryle_status close_flagger(stage *self, ryle_status status) {
  ryle_flagger_destroy(((flag_state *)self->state)->flagger);
  return status;
}

static void report(const stage *self, product_report *report) {
  report->job.flagger = report->pulsar.flagger = stage_ran(self);
}

const stage_kind flag_stage = {
    .name = "flag",
    .config_bytes = sizeof(flag_config),
    .state_bytes = sizeof(flag_state),
    .devices = ON_CPU | ON_CUDA,
    .describe = describe,
    .plan = plan,
    .same = same,
    .open = open_flagger,
    .take = take,
    .close = close_flagger,
    .report = report,
};
