/* The transform's public functions. */
#include "core/block.h"
#include "nudft/problem.h"

#include <math.h>
#include <stdlib.h>

/* Kernels count points, frequencies and rows in 32 bits. */
static const int64_t MOST_PLACES = 1 << 30, MOST_BATCH = 1 << 24;

struct ryle_nudft {
  const nudft_variant *variant;
  nudft_plan plan;
};

static ryle_status take_grid(const ryle_nudft_config *config, nudft_problem *problem) {
  if (config->frequencies)
    return FAIL(RYLE_INVALID, "frequencies and grid are both given; give one");
  problem->frequencies = 1;
  for (int d = 0; d < problem->dimensions; d++) {
    ryle_grid_axis axis = problem->grid[d] = config->grid[d];
    TRY(check_range("a grid axis's count", axis.count, 1, MOST_PLACES));
    TRY(check_range("the grid's size", problem->frequencies *= axis.count, 1, MOST_PLACES));
    if (!isfinite(axis.first + axis.step * (double)axis.count))
      return FAIL(RYLE_INVALID, "grid[%d] starts at %g with steps of %g; it must be finite", d,
                  axis.first, axis.step);
  }
  return RYLE_OK;
}

static ryle_status make_problem(const ryle_nudft_config *config, nudft_problem *problem) {
  TRY(check_range("direction", config->direction, RYLE_FORWARD, RYLE_ADJOINT));
  TRY(check_range("dimensions", config->dimensions, 1, 3));
  TRY(check_range("points", config->points, 1, MOST_PLACES));
  TRY(check_range("batch", config->batch, 0, MOST_BATCH));
  *problem = (nudft_problem){.dimensions = (int)config->dimensions,
                             .adjoint = config->direction == RYLE_ADJOINT,
                             .has_grid = config->grid != NULL,
                             .points = config->points,
                             .frequencies = config->frequencies,
                             .batch = config->batch ? config->batch : 1,
                             .precision = config->precision ? config->precision : RYLE_CF32};
  if (problem->precision != RYLE_CF32 && problem->precision != RYLE_CF16)
    return FAIL(RYLE_INVALID, "precision is %s; it must be cf32 or cf16",
                type_text(config->precision));
  if (problem->has_grid) return take_grid(config, problem);
  return check_range("frequencies", config->frequencies, 1, MOST_PLACES);
}

static ryle_status prepare(ryle_nudft *nudft, const ryle_nudft_config *config) {
  nudft_plan *plan = &nudft->plan;
  const variant_traits *chosen;
  TRY(make_problem(config, &plan->problem));
  TRY(choose_variant(&nudft_variants, plan->device, &plan->problem, config->variant, &chosen));
  nudft->variant = (const nudft_variant *)chosen;
  return nudft->variant->create(plan);
}

ryle_status ryle_nudft_create(ryle_device *device, const ryle_nudft_config *config,
                              ryle_nudft **nudft) {
  ryle_nudft_config ours;
  TRY(begin_create("nudft", nudft, sizeof **nudft, device, config, &ours, sizeof ours));
  (*nudft)->plan.device = device;
  ryle_status status = prepare(*nudft, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_nudft_destroy(*nudft);
  *nudft = NULL;
  return status;
}

void ryle_nudft_destroy(ryle_nudft *nudft) {
  if (nudft && nudft->variant) nudft->variant->destroy(&nudft->plan);
  free(nudft);
}

ryle_status ryle_nudft_describe(const ryle_nudft *nudft, ryle_nudft_info *info) {
  TRY(check_given("nudft", nudft));
  const nudft_problem *problem = &nudft->plan.problem;
  int64_t place_bytes = problem->dimensions * (int64_t)sizeof(double);
  int64_t value_bytes = problem->batch * (int64_t)sizeof(float[2]);
  ryle_nudft_info ours = {
      .variant = nudft->variant->traits.name,
      .point_bytes = problem->points * place_bytes,
      .frequency_bytes = problem->has_grid ? 0 : problem->frequencies * place_bytes,
      .input_bytes = (problem->adjoint ? problem->frequencies : problem->points) * value_bytes,
      .output_bytes = (problem->adjoint ? problem->points : problem->frequencies) * value_bytes,
      .scratch_bytes = nudft->plan.scratch_bytes,
      .operations = 8.0 * (double)problem->batch * (double)(problem->points * problem->frequencies),
      .error_bound = nudft->variant->error_bound,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_nudft_run(ryle_nudft *nudft, ryle_stream stream, const ryle_nudft_args *args) {
  TRY(check_given("nudft", nudft));
  const nudft_problem *problem = &nudft->plan.problem;
  ryle_nudft_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("points", ours.points));
  if (!problem->has_grid) TRY(check_buffer("frequencies", ours.frequencies));
  if (problem->has_grid && ours.frequencies)
    return FAIL(RYLE_INVALID, "frequencies is given, but the transform has a grid");
  TRY(check_buffer("input", ours.input));
  TRY(check_buffer("output", ours.output));
  if (ours.input == ours.output) return FAIL(RYLE_INVALID, "output is the input; it must differ");
  TRY(check_range("point_count", ours.point_count, 0, problem->points));
  if (!ours.point_count) ours.point_count = problem->points;
  return nudft->variant->run(&nudft->plan, stream, &ours);
}

bool ryle_nudft_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&nudft_variants, device, index, info);
}
