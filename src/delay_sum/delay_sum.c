/* Delay-and-sum's public functions. */
#include "core/block.h"
#include "core/integers.h"
#include "delay_sum/problem.h"

#include <stdlib.h>

struct ryle_delay_sum {
  const delay_sum_variant *variant;
  delay_sum_plan plan;
};

static ryle_status prepare(ryle_delay_sum *block) {
  delay_sum_plan *plan = &block->plan;
  TRY(delay_sum_check(&plan->problem));
  const variant_traits *chosen;
  TRY(choose_variant(&delay_sum_variants, plan->device, &plan->problem,
                     plan->problem.config.variant, &chosen));
  TRY(make_tables(plan));
  block->variant = (const delay_sum_variant *)chosen;
  return block->variant->create(plan);
}

ryle_status ryle_delay_sum_create(ryle_device *device, const ryle_delay_sum_config *config,
                                  ryle_delay_sum **block) {
  ryle_delay_sum_config ours;
  TRY(begin_create("block", block, sizeof **block, device, config, &ours, sizeof ours));
  (*block)->plan = (delay_sum_plan){.device = device, .problem.config = ours};
  ryle_status status = prepare(*block);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_delay_sum_destroy(*block);
  *block = NULL;
  return status;
}

void ryle_delay_sum_destroy(ryle_delay_sum *block) {
  if (!block) return;
  if (block->variant) block->variant->destroy(&block->plan);
  free_tables(&block->plan);
  free(block->plan.problem.iq.filter);
  free(block);
}

static int sample_bits(const delay_sum_problem *problem) {
  return problem->format.parts * problem->format.bits;
}

ryle_status ryle_delay_sum_describe(const ryle_delay_sum *block, ryle_delay_sum_info *info) {
  TRY(check_given("block", block));
  const delay_sum_problem *problem = &block->plan.problem;
  const ryle_delay_sum_config *config = &problem->config;
  int64_t samples = config->frames * config->waves * config->elements * config->samples;
  ryle_delay_sum_info ours = {
      .variant = block->variant->traits.name,
      .sample_bytes = divide_up(samples * sample_bits(problem), 8),
      .image_bytes = config->frames * problem->pixels * (int64_t)sizeof(float[2]),
      .scratch_bytes = block->plan.scratch_bytes,
      .pixels = problem->pixels,
      .iq_rate = problem->iq.rate,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_delay_sum_run(ryle_delay_sum *block, ryle_stream stream,
                               const ryle_delay_sum_args *args) {
  TRY(check_given("block", block));
  const delay_sum_problem *problem = &block->plan.problem;
  ryle_delay_sum_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_given("samples", ours.samples));
  TRY(check_given("images", ours.images));
  TRY(check_aligned("samples", ours.samples,
                    problem->format.bits % 8 ? 1 : (unsigned)problem->format.bits / 8));
  TRY(check_aligned("images", ours.images, block->plan.device->kind == RYLE_CPU ? 4 : 8));
  TRY(check_range("frames", ours.frames, 0, problem->config.frames));
  delay_sum_call call = block->plan.call;
  call.samples = ours.samples;
  call.images = ours.images;
  call.frames = (int)(ours.frames ? ours.frames : problem->config.frames);
  block->plan.progress = ours.progress;
  block->plan.context = ours.context;
  return block->variant->run(&block->plan, stream, &call);
}

ryle_status ryle_delay_sum_read_counters(ryle_delay_sum *block, ryle_stream stream,
                                         ryle_delay_sum_counters *counters) {
  TRY(check_given("block", block));
  ryle_device *device = block->plan.device;
  ryle_delay_sum_counters ours = {0};
  void *count = block->plan.call.not_finite;
  TRY(ryle_download(device, stream, &ours.not_finite, count, sizeof ours.not_finite));
  TRY(ryle_fill(device, stream, count, 0, sizeof ours.not_finite));
  TRY(ryle_stream_finish(device, stream));
  return give_struct("counters", counters, &ours, sizeof ours);
}

bool ryle_delay_sum_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&delay_sum_variants, device, index, info);
}
