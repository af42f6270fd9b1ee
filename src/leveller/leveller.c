/* The leveller's public functions. */
#include "core/block.h"
#include "core/integers.h"
#include "leveller/problem.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_BLOCK_VALUES = 512, MOST_BLOCK_TIMES = 65536 };
static const int64_t MOST_COUNT = 1 << 24, MOST_TIMES = INT64_C(1) << 40;

struct ryle_leveller {
  const leveller_variant *variant;
  leveller_plan plan;
  level_pair *levels; /* device memory */
  float inner;
  int64_t scratch_bytes;
};

static ryle_status make_problem(const ryle_leveller_config *config, leveller_problem *problem) {
  ryle_shape shape = {config->receivers, config->polarizations, config->channels, config->times};
  TRY(complete_shape(&shape, "channels", (ryle_shape){MOST_COUNT, 2, MOST_COUNT, MOST_TIMES}));
  TRY(check_range("flag_times", config->flag_times, 0, MOST_TIMES));
  TRY(check_range("flag_channels", config->flag_channels, 0, MOST_COUNT));
  *problem = (leveller_problem){
      .inputs = shape.receivers * shape.polarizations,
      .channels = shape.channels,
      .flag_times = max64(config->flag_times, 1),
      .flag_channels = max64(config->flag_channels, 1),
      .flag_blocks = config->flag_times ? divide_up(shape.times, config->flag_times) : 0,
  };
  ryle_format given = {config->type, config->encoding, config->order};
  TRY(sample_buffer_from(given, shape, config->layout ? config->layout : &series_major,
                         &problem->samples));
  const sample_format *format = &problem->samples.format;
  if (format->bits != 2 || format->coding == CODING_TWOS_COMPLEMENT)
    return FAIL(RYLE_INVALID,
                "type is %s, but the leveller takes 2 bits with levels that are symmetric",
                ryle_type_name(config->type));
  problem->block_times =
      config->block_times ? config->block_times : USUAL_BLOCK_VALUES / format->parts;
  return check_range("block_times", problem->block_times, LEAST_COUNTED_VALUES, MOST_BLOCK_TIMES);
}

static ryle_status upload_levels(ryle_leveller *leveller) {
  const sample_format *format = &leveller->plan.problem.samples.format;
  float inner = format->largest, outer = format->largest;
  for (unsigned code = 0; code < 4; code++)
    inner = fminf(inner, fabsf(code_value(code, format->bits, format->coding)));
  leveller->inner = inner;
  level_pair levels[LEVEL_STEPS + 1];
  find_levels((2 * inner * inner + outer * outer) / 3, levels);
  return allocate_copy(leveller->plan.device, levels, COUNT_OF(levels), sizeof *levels,
                       &leveller->levels, &leveller->scratch_bytes);
}

static ryle_status prepare(ryle_leveller *leveller, const ryle_leveller_config *config) {
  leveller_plan *plan = &leveller->plan;
  const variant_traits *chosen;
  TRY(make_problem(config, &plan->problem));
  TRY(choose_variant(&leveller_variants, plan->device, &plan->problem, config->variant, &chosen));
  TRY(upload_levels(leveller));
  leveller->variant = (const leveller_variant *)chosen;
  return leveller->variant->create ? leveller->variant->create(plan) : RYLE_OK;
}

ryle_status ryle_leveller_create(ryle_device *device, const ryle_leveller_config *config,
                                 ryle_leveller **leveller) {
  ryle_leveller_config ours;
  TRY(begin_create("leveller", leveller, sizeof **leveller, device, config, &ours, sizeof ours));
  (*leveller)->plan.device = device;
  ryle_status status = prepare(*leveller, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_leveller_destroy(*leveller);
  *leveller = NULL;
  return status;
}

void ryle_leveller_destroy(ryle_leveller *leveller) {
  if (!leveller) return;
  if (leveller->variant && leveller->variant->destroy) leveller->variant->destroy(&leveller->plan);
  ryle_free(leveller->plan.device, leveller->levels);
  free(leveller);
}

ryle_status ryle_leveller_describe(const ryle_leveller *leveller, ryle_leveller_info *info) {
  TRY(check_given("leveller", leveller));
  const leveller_problem *problem = &leveller->plan.problem;
  const sample_buffer *samples = &problem->samples;
  int64_t flag_groups = divide_up(problem->channels, problem->flag_channels);
  ryle_leveller_info ours = {
      .variant = leveller->variant->traits.name,
      .sample_bytes = samples->bytes,
      .flag_bytes = flag_groups * problem->inputs * problem->flag_blocks,
      .output_bytes = problem->inputs * problem->channels * samples->shape.times *
                      samples->format.parts * (int64_t)sizeof(float),
      .scratch_bytes = leveller->scratch_bytes,
      .block_times = problem->block_times,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_leveller_run(ryle_leveller *leveller, ryle_stream stream,
                              const ryle_leveller_args *args) {
  TRY(check_given("leveller", leveller));
  const leveller_problem *problem = &leveller->plan.problem;
  ryle_leveller_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("samples", ours.samples));
  TRY(check_buffer("output", ours.output));
  TRY(complete_times(problem->samples.shape.times, ours.first_time, &ours.times));
  TRY(check_flags(ours.flags, problem->flag_blocks > 0));
  leveller_call call = {.samples = ours.samples,
                        .flags = ours.flags,
                        .output = ours.output,
                        .first_time = ours.first_time,
                        .end_time = ours.first_time + ours.times,
                        .blocks = divide_up(ours.times, problem->block_times),
                        .levels = leveller->levels,
                        .inner = leveller->inner};
  return leveller->variant->run(&leveller->plan, stream, &call);
}

bool ryle_leveller_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&leveller_variants, device, index, info);
}
