/* The Doppler block's public functions. */
#include "core/block.h"
#include "doppler/problem.h"

#include <stdlib.h>

static const int64_t MOST_PIXELS = 1 << 30, MOST_FRAMES = 1 << 24, MOST_SMOOTHING = 255;

struct ryle_doppler {
  const doppler_variant *variant;
  doppler_plan plan;
  int64_t scratch_bytes;
};

static ryle_status prepare(ryle_doppler *block, const ryle_doppler_config *config) {
  doppler_plan *plan = &block->plan;
  int64_t pixels = 1;
  for (int d = 0; d < 3; d++) {
    TRY(check_range("the number of pixels on an axis", config->shape[d], 0, MOST_PIXELS));
    plan->problem.shape[d] = (int)config->shape[d] + !config->shape[d];
    TRY(check_range("the number of pixels", pixels *= plan->problem.shape[d], 1, MOST_PIXELS));
  }
  plan->problem.pixels = (int)pixels;
  const variant_traits *chosen;
  TRY(choose_variant(&doppler_variants, plan->device, &plan->problem, config->variant, &chosen));
  /* Not zeroed, so that a CPU's pages are touched only for a velocity. */
  block->scratch_bytes = pixels * (int64_t)sizeof(double[2][2]);
  TRY(ryle_alloc(plan->device, block->scratch_bytes, (void **)&plan->problem.sums));
  block->variant = (const doppler_variant *)chosen;
  return block->variant->create ? block->variant->create(plan) : RYLE_OK;
}

ryle_status ryle_doppler_create(ryle_device *device, const ryle_doppler_config *config,
                                ryle_doppler **block) {
  ryle_doppler_config ours;
  TRY(begin_create("block", block, sizeof **block, device, config, &ours, sizeof ours));
  (*block)->plan.device = device;
  ryle_status status = prepare(*block, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_doppler_destroy(*block);
  *block = NULL;
  return status;
}

void ryle_doppler_destroy(ryle_doppler *block) {
  if (!block) return;
  if (block->variant && block->variant->destroy) block->variant->destroy(&block->plan);
  ryle_free(block->plan.device, block->plan.problem.sums);
  free(block);
}

ryle_status ryle_doppler_describe(const ryle_doppler *block, ryle_doppler_info *info) {
  TRY(check_given("block", block));
  ryle_doppler_info ours = {.variant = block->variant->traits.name,
                            .scratch_bytes = block->scratch_bytes};
  return give_struct("info", info, &ours, sizeof ours);
}

static ryle_status check_args(const ryle_doppler_args *args, unsigned alignment) {
  TRY(check_given("images", args->images));
  TRY(check_aligned("images", args->images, alignment));
  TRY(check_range("frames", args->frames, 1, MOST_FRAMES));
  TRY(check_range("components", args->components, 0, args->frames));
  TRY(args->components ? check_given("basis", args->basis) : check_given("map", args->map));
  TRY(check_aligned("basis", args->basis, alignment));
  TRY(check_aligned("map", args->map, sizeof(float)));
  TRY(check_range("mode", args->mode, RYLE_BMODE, RYLE_DOPPLER_POWER));
  if (args->mode != RYLE_DOPPLER_VELOCITY) return RYLE_OK;
  if (args->frames < 2)
    return FAIL(RYLE_INVALID, "velocity needs 2 frames or more, but there is 1");
  TRY(check_positive("per_radian", args->per_radian));
  TRY(check_range("`smoothing`", args->smoothing, 0, MOST_SMOOTHING));
  if (args->smoothing % 2 || !args->smoothing) return RYLE_OK;
  return FAIL(RYLE_INVALID, "`smoothing` is %" PRId64 " pixels; it must be odd", args->smoothing);
}

ryle_status ryle_doppler_run(ryle_doppler *block, ryle_stream stream,
                             const ryle_doppler_args *args) {
  TRY(check_given("block", block));
  ryle_doppler_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_args(&ours, block->plan.device->kind == RYLE_CPU ? 4 : 8));
  doppler_call call = block->plan.problem;
  call.images = ours.images;
  call.map = ours.map;
  call.basis = ours.basis;
  call.per_radian = ours.per_radian;
  call.frames = (int)ours.frames;
  call.components = (int)ours.components;
  call.lag = ours.mode == RYLE_DOPPLER_VELOCITY;
  call.reach = (int)(ours.smoothing / 2);
  if (call.components) TRY(block->variant->remove(&block->plan, stream, &call));
  return call.map ? block->variant->map(&block->plan, stream, call, ours.mode) : RYLE_OK;
}

bool ryle_doppler_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&doppler_variants, device, index, info);
}
