#include "pipeline/excisor.h"

#include "core/error.h"

ryle_status excisor_init(excisor *stage, lane on, const flow_format *input, int64_t block_times,
                         double sigma) {
  *stage = (excisor){.on = on, .info.size = sizeof stage->info, .output = *input};
  if (!is_complex(input->format.type))
    return FAIL(RYLE_INVALID, "spectral kurtosis needs complex samples; give --channels");
  ryle_flagger_config config = {
      .size = sizeof config,
      .type = input->format.type,
      .encoding = input->format.encoding,
      .order = input->format.order,
      .receivers = input->shape.receivers,
      .polarizations = input->shape.polarizations,
      .channels = input->shape.channels,
      .times = input->shape.times,
      .layout = &input->layout,
      .flag_times = input->flag_times,
      .flag_channels = input->flag_channels,
      .block_times = block_times,
      .output_flag_times = 1, /* so that a lost sample costs no valid ones */
      .sigma = sigma,
  };
  TRY(ryle_flagger_create(on.device, &config, &stage->flagger));
  TRY(ryle_flagger_describe(stage->flagger, &stage->info));
  stage->output.flag_times = stage->output.flag_channels = 1;
  stage->output.flag_bytes = stage->info.output_flag_bytes;
  return ryle_alloc(on.device, stage->output.flag_bytes, (void **)&stage->flags);
}

void excisor_free(excisor *stage) {
  ryle_flagger_destroy(stage->flagger);
  ryle_free(stage->on.device, stage->flags);
}

ryle_status excisor_take(void *context, const flow_block *block) {
  excisor *stage = context;
  ryle_flagger_args args = {.size = sizeof args,
                            .samples = block->samples,
                            .first_time = block->first_time,
                            .times = block->times,
                            .flags = block->flags,
                            .output_flags = stage->flags};
  TRY(ryle_flagger_run(stage->flagger, stage->on.stream, &args));
  flow_block flagged = {.samples = block->samples,
                        .flags = stage->flags,
                        .first_time = block->first_time,
                        .times = block->times};
  return hand_on(stage->next, &flagged);
}

ryle_status excisor_failed_share(const excisor *stage, double *share) {
  ryle_flagger_counters counters = {.size = sizeof counters};
  TRY(ryle_flagger_read_counters(stage->flagger, stage->on.stream, &counters));
  *share = counters.tested ? (double)counters.failed / (double)counters.tested : 0;
  return RYLE_OK;
}
