/* Making and describing a dedisperser. */
#include "core/block.h"
#include "core/integers.h"
#include "dedisperser/block.h"

#include <math.h>
#include <stdlib.h>

ryle_status dedisperser_allocate(dedisperser_plan *plan, int64_t count, size_t size,
                                 void *pointer) {
  return allocate_zeros(plan->device, count, size, pointer, &plan->scratch_bytes);
}

static ryle_status make_chirps(ryle_dedisperser *dedisperser,
                               const ryle_dedisperser_config *config) {
  dedisperser_plan *plan = &dedisperser->plan;
  const dedisperser_problem *problem = &plan->problem;
  int64_t channels = problem->output_channels, count = problem->dm_count * channels;
  chirp_terms *chirps = malloc((size_t)count * sizeof *chirps);
  long long *holds = malloc((size_t)count * sizeof *holds);
  ryle_status status = chirps && holds ? RYLE_OK : OUT_OF_MEMORY();
  for (int64_t row = 0; !status && row < count; row++) {
    int64_t lateness;
    chirps[row] =
        channel_chirp(problem, config_dm(config, row / channels), row % channels, &lateness);
    holds[row] = problem->longest_hold - lateness;
  }
  if (!status)
    status = allocate_copy(plan->device, chirps, count, sizeof *chirps, &plan->chirps,
                           &plan->scratch_bytes);
  if (!status)
    status = allocate_copy(plan->device, holds, count, sizeof *holds, &dedisperser->holds,
                           &plan->scratch_bytes);
  free(chirps);
  free(holds);
  return status;
}

static ryle_status allocate_held(dedisperser_plan *plan, int64_t row_bytes, held_rows *held) {
  const dedisperser_problem *problem = &plan->problem;
  int64_t bytes = output_flag_rows(problem) * row_bytes;
  TRY(dedisperser_allocate(plan, problem->most_segments * problem->segment_outputs, (size_t)bytes,
                           &held->fresh));
  return dedisperser_allocate(plan, problem->longest_hold, (size_t)bytes, &held->ring);
}

static ryle_status copy_frequencies(ryle_dedisperser *dedisperser) {
  dedisperser_problem *problem = &dedisperser->plan.problem;
  size_t bytes = (size_t)(problem->band_channels / problem->channels) * sizeof(double);
  if (!problem->frequencies) return RYLE_OK;
  dedisperser->frequencies = malloc(bytes);
  if (!dedisperser->frequencies) return OUT_OF_MEMORY();
  problem->frequencies = memcpy(dedisperser->frequencies, problem->frequencies, bytes);
  return RYLE_OK;
}

static ryle_status prepare(ryle_dedisperser *dedisperser, const ryle_dedisperser_config *config) {
  dedisperser_plan *plan = &dedisperser->plan;
  const dedisperser_problem *problem = &plan->problem;
  dedisperser_span *span = &dedisperser->constant;
  const variant_traits *chosen;
  TRY(dedisperser_problem_from(config, &plan->problem));
  TRY(choose_variant(&dedisperser_variants, plan->device, problem, config->variant, &chosen));
  TRY(copy_frequencies(dedisperser));
  TRY(make_chirps(dedisperser, config));
  span->chirps = plan->chirps;
  TRY(dedisperser_allocate(
      plan, problem->series * problem->history_length * problem->samples.format.parts,
      sizeof *span->history, &span->history));
  TRY(dedisperser_allocate(plan, 1, sizeof *span->position, &span->position));
  if (problem->longest_hold) {
    TRY(allocate_held(plan, problem->products * output_item_bytes(problem),
                      &dedisperser->held_outputs));
    if (problem->flag_times) TRY(allocate_held(plan, 1, &dedisperser->held_flags));
  }
  dedisperser->variant = (const dedisperser_variant *)chosen;
  TRY(dedisperser->variant->create(plan));
  return ryle_stream_finish(plan->device, NULL);
}

ryle_status ryle_dedisperser_create(ryle_device *device, const ryle_dedisperser_config *config,
                                    ryle_dedisperser **dedisperser) {
  ryle_dedisperser_config ours;
  TRY(begin_create("dedisperser", dedisperser, sizeof **dedisperser, device, config, &ours,
                   sizeof ours));
  (*dedisperser)->plan.device = device;
  ryle_status status = prepare(*dedisperser, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_dedisperser_destroy(*dedisperser);
  *dedisperser = NULL;
  return status;
}

void ryle_dedisperser_destroy(ryle_dedisperser *dedisperser) {
  if (!dedisperser) return;
  if (dedisperser->variant) dedisperser->variant->destroy(&dedisperser->plan);
  void *owned[] = {dedisperser->constant.history,    dedisperser->constant.position,
                   (void *)dedisperser->plan.chirps, dedisperser->holds,
                   dedisperser->held_outputs.fresh,  dedisperser->held_outputs.ring,
                   dedisperser->held_flags.fresh,    dedisperser->held_flags.ring};
  for (int i = 0; i < COUNT_OF(owned); i++) ryle_free(dedisperser->plan.device, owned[i]);
  free(dedisperser->frequencies);
  free(dedisperser);
}

/* Of one segment of one series: radix-2 transforms, and a complex product for each bin. */
static double count_operations(const dedisperser_problem *problem) {
  double length = (double)problem->length, bins = (double)problem->bins;
  return (problem->real ? 2.5 : 5) * length * log2(length) +
         (double)(problem->dm_count * problem->channels) * bins * (6 + 5 * log2(bins));
}

static ryle_dedisperser_info sizes_of(const dedisperser_problem *problem) {
  const ryle_shape *shape = &problem->samples.shape;
  int64_t flags = output_flag_rows(problem) * problem->output_times;
  int64_t held_segments = problem->longest_hold / problem->segment_outputs;
  double segments = (double)problem->samples.shape.times / (double)problem->segment_step;
  return (ryle_dedisperser_info){
      .sample_bytes = problem->samples.bytes,
      .flag_bytes = divide_up(shape->channels, problem->flag_channels) * shape->receivers *
                    shape->polarizations * problem->flag_blocks,
      .output_bytes = flags * problem->products * output_item_bytes(problem),
      .output_flag_bytes = flags,
      .products = problem->products,
      .output_channels = problem->output_channels,
      .output_times = problem->output_times,
      .fft_length = problem->length,
      .segment_step = problem->segment_step,
      .step = problem->integration * problem->decimation,
      .first_sample = problem->lead * problem->decimation,
      .before = problem->before * problem->decimation,
      .after = problem->after * problem->decimation,
      .latency = problem->length + held_segments * problem->segment_step,
      .operations = (double)problem->series * segments * count_operations(problem),
  };
}

ryle_status ryle_dedisperser_sizes(const ryle_dedisperser_config *config,
                                   ryle_dedisperser_info *info) {
  ryle_dedisperser_config ours;
  dedisperser_problem problem;
  TRY(take_struct("config", config, &ours, sizeof ours));
  TRY(dedisperser_problem_from(&ours, &problem));
  ryle_dedisperser_info sizes = sizes_of(&problem);
  return give_struct("info", info, &sizes, sizeof sizes);
}

ryle_status ryle_dedisperser_describe(const ryle_dedisperser *dedisperser,
                                      ryle_dedisperser_info *info) {
  TRY(check_given("dedisperser", dedisperser));
  ryle_dedisperser_info ours = sizes_of(&dedisperser->plan.problem);
  ours.variant = dedisperser->variant->traits.name;
  ours.precision = dedisperser->variant->precision;
  ours.scratch_bytes = dedisperser->plan.scratch_bytes;
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_dedisperser_frequencies(const ryle_dedisperser *dedisperser, double *frequencies) {
  TRY(check_given("dedisperser", dedisperser));
  TRY(check_given("frequencies", frequencies));
  const dedisperser_problem *problem = &dedisperser->plan.problem;
  for (int64_t channel = 0; channel < problem->output_channels; channel++)
    frequencies[channel] = output_frequency(problem, channel);
  return RYLE_OK;
}

bool ryle_dedisperser_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&dedisperser_variants, device, index, info);
}
