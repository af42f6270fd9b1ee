#include "pipeline/bank.h"

#include "core/error.h"
#include "core/integers.h"

ryle_status bank_init(bank *stage, lane on, const flow_format *input, ryle_filter_config config) {
  *stage = (bank){.on = on, .info.size = sizeof stage->info, .max_delay = config.max_delay};
  config.size = sizeof config;
  config.type = input->format.type;
  config.encoding = input->format.encoding;
  config.order = input->format.order;
  config.receivers = input->shape.receivers;
  config.polarizations = input->shape.polarizations;
  config.input_channels = input->shape.channels;
  config.times = input->shape.times;
  config.layout = &input->layout;
  config.flag_times = input->flag_times;
  TRY(ryle_filter_create(on.device, &config, &stage->filter));
  TRY(ryle_filter_describe(stage->filter, &stage->info));

  const ryle_filter_info *info = &stage->info;
  stage->output = (flow_format){
      .format.type = config.output_type,
      .shape = {config.receivers, config.polarizations, info->output_channels, info->output_times},
      .layout = config.output_layout ? *config.output_layout : (ryle_layout){0},
      .flag_times = 1,
      .flag_channels = info->output_channels / config.input_channels,
      .sample_bytes = info->output_bytes,
      .flag_bytes = info->output_flag_bytes,
      .level = input->level / (config.scale != 0 ? config.scale : 1),
      .lower = input->lower != (config.sideband == RYLE_LOWER_SIDEBAND),
  };
  if (input->total_times)
    stage->output.total_times =
        ryle_filter_output_count(stage->filter, input->total_times + config.max_delay);
  TRY(ryle_alloc(on.device, info->output_bytes, &stage->spectra));
  return ryle_alloc(on.device, info->output_flag_bytes, (void **)&stage->flags);
}

void bank_free(bank *stage) {
  ryle_filter_destroy(stage->filter);
  ryle_free(stage->on.device, stage->spectra);
  ryle_free(stage->on.device, stage->flags);
}

ryle_status bank_flush(bank *stage) {
  if (!stage->waiting) return RYLE_OK;
  /* Blocks without flags are faster downstream. A delay can reach before the stream's start. */
  int64_t earliest = (stage->made - stage->waiting) * stage->info.step - stage->max_delay;
  flow_block block = {.samples = stage->spectra,
                      .flags = earliest < stage->flagged_until ? stage->flags : NULL,
                      .times = stage->waiting,
                      .blank = stage->waiting == stage->waiting_blanks};
  stage->waiting = stage->waiting_blanks = 0;
  return hand_on(stage->next, &block);
}

/* Once the filter holds nothing but flagged samples, more of them leave it as it is. Passing it by
 * lets a job that has dropped packets catch up. */
static ryle_status pass_blanks(bank *stage, int64_t spectra) {
  lane on = stage->on;
  if (!stage->waiting) {
    TRY(ryle_fill(on.device, on.stream, stage->spectra, 0, stage->output.sample_bytes));
    TRY(ryle_fill(on.device, on.stream, stage->flags, 1, stage->output.flag_bytes));
  }
  stage->taken += spectra * stage->info.step;
  stage->made += spectra;
  stage->idle += spectra;
  stage->waiting = stage->waiting_blanks += spectra;
  return RYLE_OK;
}

ryle_status bank_take(void *context, const flow_block *block) {
  bank *stage = context;
  if (block->flags) stage->flagged_until = stage->taken + block->times;
  if (!block->blank) stage->blank_from = stage->taken + block->times;
  int64_t memory = stage->info.latency + stage->max_delay + stage->info.step;
  for (int64_t done = 0; done < block->times;) {
    int64_t room = stage->info.output_times - stage->waiting;
    bool skipping = stage->made < stage->skipped;
    if (skipping) room = min64(room, stage->skipped - stage->made);
    if (!skipping && stage->period)
      room = min64(room, stage->period - (stage->made - stage->skipped) % stage->period);
    int64_t blanks = min64(room, (block->times - done) / stage->info.step);
    if (blanks && !skipping && stage->waiting == stage->waiting_blanks &&
        stage->taken - stage->blank_from >= memory) {
      TRY(pass_blanks(stage, blanks));
      done += blanks * stage->info.step;
      if (blanks == room) TRY(bank_flush(stage));
      continue;
    }
    ryle_filter_args args = {
        .size = sizeof args,
        .samples = block->samples,
        .first_time = block->first_time + done,
        .times = min64(block->times - done, ryle_filter_input_count(stage->filter, room)),
        .flags = block->flags,
        .output = stage->spectra,
        .first_output = stage->waiting,
        .output_flags = stage->flags,
    };
    int64_t spectra = ryle_filter_output_count(stage->filter, args.times);
    TRY(ryle_filter_run(stage->filter, stage->on.stream, &args));
    done += args.times;
    stage->taken += args.times;
    stage->made += spectra;
    if (!skipping) stage->waiting += spectra;
    if (spectra == room) TRY(bank_flush(stage));
  }
  return RYLE_OK;
}
