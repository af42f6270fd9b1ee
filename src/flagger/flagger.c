/* The flagger's public functions. */
#include "core/block.h"
#include "core/integers.h"
#include "flagger/problem.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_BLOCK_TIMES = 256, MOST_BLOCK_TIMES = 65536 };
static const int64_t MOST_COUNT = 1 << 24, MOST_TIMES = INT64_C(1) << 40;
static const double DEFAULT_SIGMA = 3, LEAST_FALSE_ALARM = 1e-12, MOST_SIGMA = 7;

struct ryle_flagger {
  const flagger_variant *variant;
  flagger_plan plan;
  kurtosis_limits whole_block;
  kurtosis_limits *limits;      /* device memory, */
  unsigned long long *counters; /* as is this */
  int64_t scratch_bytes;
};

static ryle_status make_problem(const ryle_flagger_config *config, flagger_problem *problem) {
  ryle_shape shape = {config->receivers, config->polarizations, config->channels, config->times};
  int64_t block = config->block_times ? config->block_times : DEFAULT_BLOCK_TIMES;
  int64_t covered = config->output_flag_times ? config->output_flag_times : block;
  TRY(complete_shape(&shape, "channels", (ryle_shape){MOST_COUNT, 2, MOST_COUNT, MOST_TIMES}));
  TRY(check_range("flag_times", config->flag_times, 0, MOST_TIMES));
  TRY(check_range("flag_channels", config->flag_channels, 0, MOST_COUNT));
  if (block > 0 && (covered < 0 || block % covered))
    return FAIL(RYLE_INVALID,
                "output_flag_times is %" PRId64 "; it must divide block_times, %" PRId64, covered,
                block);
  *problem = (flagger_problem){
      .inputs = shape.receivers * shape.polarizations,
      .channels = shape.channels,
      .block_times = block,
      .flag_times = max64(config->flag_times, 1),
      .flag_channels = max64(config->flag_channels, 1),
      .flag_blocks = config->flag_times ? divide_up(shape.times, config->flag_times) : 0,
      .output_flag_times = covered,
      .output_flag_blocks = divide_up(shape.times, max64(covered, 1)),
  };
  ryle_format format = {config->type, config->encoding, config->order};
  TRY(sample_buffer_from(format, shape, config->layout, &problem->samples));
  problem->sample_times = 2 / problem->samples.format.parts;
  return check_range("block_times", block, RYLE_FLAGGER_MIN_TIMES * problem->sample_times,
                     MOST_BLOCK_TIMES);
}

static ryle_status choose_false_alarm(const ryle_flagger_config *config, double *share) {
  if (config->false_alarm != 0 && config->sigma != 0)
    return FAIL(RYLE_INVALID, "false_alarm and sigma are both given; give one");
  if (!(config->sigma >= 0 && config->sigma <= MOST_SIGMA))
    return FAIL(RYLE_INVALID, "sigma is %g; it must be from 0 to %g", config->sigma, MOST_SIGMA);
  double sigma = config->sigma != 0 ? config->sigma : DEFAULT_SIGMA;
  *share = config->false_alarm != 0 ? config->false_alarm : erfc(sigma / M_SQRT2);
  if (*share >= LEAST_FALSE_ALARM && *share <= 1) return RYLE_OK;
  return FAIL(RYLE_INVALID, "false_alarm is %g; it must be from %g to 1", *share,
              LEAST_FALSE_ALARM);
}

static ryle_status upload_limits(ryle_flagger *flagger, double false_alarm) {
  int64_t times = flagger->plan.problem.block_times / flagger->plan.problem.sample_times;
  kurtosis_limits *limits = malloc((size_t)(times + 1) * sizeof *limits);
  if (!limits) return OUT_OF_MEMORY();
  find_limits(times, false_alarm / 2, limits);
  flagger->whole_block = limits[times];
  ryle_status status = allocate_copy(flagger->plan.device, limits, times + 1, sizeof *limits,
                                     &flagger->limits, &flagger->scratch_bytes);
  free(limits);
  return status;
}

static ryle_status prepare(ryle_flagger *flagger, const ryle_flagger_config *config) {
  flagger_plan *plan = &flagger->plan;
  const variant_traits *chosen;
  double false_alarm;
  TRY(make_problem(config, &plan->problem));
  TRY(choose_false_alarm(config, &false_alarm));
  TRY(choose_variant(&flagger_variants, plan->device, &plan->problem, config->variant, &chosen));
  TRY(allocate_zeros(plan->device, BLOCK_COUNTERS, sizeof *flagger->counters, &flagger->counters,
                     &flagger->scratch_bytes));
  TRY(upload_limits(flagger, false_alarm));
  flagger->variant = (const flagger_variant *)chosen;
  return flagger->variant->create ? flagger->variant->create(plan) : RYLE_OK;
}

ryle_status ryle_flagger_create(ryle_device *device, const ryle_flagger_config *config,
                                ryle_flagger **flagger) {
  ryle_flagger_config ours;
  TRY(begin_create("flagger", flagger, sizeof **flagger, device, config, &ours, sizeof ours));
  (*flagger)->plan.device = device;
  ryle_status status = prepare(*flagger, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_flagger_destroy(*flagger);
  *flagger = NULL;
  return status;
}

void ryle_flagger_destroy(ryle_flagger *flagger) {
  if (!flagger) return;
  if (flagger->variant && flagger->variant->destroy) flagger->variant->destroy(&flagger->plan);
  ryle_free(flagger->plan.device, flagger->limits);
  ryle_free(flagger->plan.device, flagger->counters);
  free(flagger);
}

ryle_status ryle_flagger_describe(const ryle_flagger *flagger, ryle_flagger_info *info) {
  TRY(check_given("flagger", flagger));
  const flagger_problem *problem = &flagger->plan.problem;
  int64_t flag_groups = divide_up(problem->channels, problem->flag_channels);
  ryle_flagger_info ours = {
      .variant = flagger->variant->traits.name,
      .sample_bytes = problem->samples.bytes,
      .flag_bytes = flag_groups * problem->inputs * problem->flag_blocks,
      .output_flag_bytes = problem->channels * problem->inputs * problem->output_flag_blocks,
      .scratch_bytes = flagger->scratch_bytes,
      .output_flag_times = problem->output_flag_times,
      .lower = flagger->whole_block.lower,
      .upper = flagger->whole_block.upper,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_flagger_run(ryle_flagger *flagger, ryle_stream stream,
                             const ryle_flagger_args *args) {
  TRY(check_given("flagger", flagger));
  const flagger_problem *problem = &flagger->plan.problem;
  ryle_flagger_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("samples", ours.samples));
  TRY(check_given("output_flags", ours.output_flags));
  TRY(complete_times(problem->samples.shape.times, ours.first_time, &ours.times));
  if (ours.first_time % problem->output_flag_times)
    return FAIL(RYLE_INVALID,
                "first_time is %" PRId64 "; it must be a multiple of output_flag_times, %" PRId64,
                ours.first_time, problem->output_flag_times);
  TRY(check_flags(ours.flags, problem->flag_blocks > 0));
  TRY(check_aligned("findings", ours.findings, sizeof *ours.findings));
  flagger_call call = {.samples = ours.samples,
                       .flags = ours.flags,
                       .output_flags = ours.output_flags,
                       .findings = (block_finding *)ours.findings,
                       .verdicts = ours.verdicts,
                       .first_time = ours.first_time,
                       .end_time = ours.first_time + ours.times,
                       .blocks = divide_up(ours.times, problem->block_times),
                       .limits = flagger->limits,
                       .counters = flagger->counters};
  return flagger->variant->run(&flagger->plan, stream, &call);
}

ryle_status ryle_flagger_read_counters(ryle_flagger *flagger, ryle_stream stream,
                                       ryle_flagger_counters *counters) {
  TRY(check_given("flagger", flagger));
  ryle_device *device = flagger->plan.device;
  size_t size;
  TRY(struct_size("counters", counters, &size)); /* before they are cleared, and lost */
  int64_t counts[BLOCK_COUNTERS] = {0};
  TRY(ryle_download(device, stream, counts, flagger->counters, sizeof counts));
  TRY(ryle_stream_finish(device, stream));
  TRY(ryle_fill(device, stream, flagger->counters, 0, sizeof counts));
  ryle_flagger_counters ours = {.tested = counts[BLOCK_TESTED], .failed = counts[BLOCK_FAILED]};
  return give_struct("counters", counters, &ours, sizeof ours);
}

bool ryle_flagger_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&flagger_variants, device, index, info);
}
