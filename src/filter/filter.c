/* Making and describing a filter. */
#include "core/block.h"
#include "filter/block.h"

#include <math.h>
#include <stdlib.h>

ryle_status filter_allocate(filter_plan *plan, int64_t count, size_t size, void *pointer) {
  return allocate_zeros(plan->device, count, size, pointer, &plan->scratch_bytes);
}

static ryle_status place_on_sky(ryle_filter *filter, const ryle_filter_config *config) {
  filter_plan *plan = &filter->plan;
  const filter_problem *problem = &plan->problem;
  filter_span *span = &filter->constant;
  const filter_bank *bank = &problem->bank;
  double width =
      (bank->real_samples ? 0.5 : 1) * (bank->lower_sideband ? -config->rate : config->rate);
  span->rate = config->rate;
  span->interval = config->rate > 0 ? 1 / config->rate : 0;
  span->channel_spacing = config->channel_spacing != 0 ? config->channel_spacing : width;
  span->dc_frequency =
      config->frequency - 0.5 * (double)(problem->input_channels - 1) * span->channel_spacing;
  if (config->frequencies) span->dc_frequency = 0;
  if (bank->real_samples && !bank->passes_through) span->dc_frequency -= width / 2;
  if (!config->frequencies) return RYLE_OK;
  filter->frequencies = calloc((size_t)problem->input_channels, sizeof *filter->frequencies);
  if (!filter->frequencies) return OUT_OF_MEMORY();
  for (int64_t k = 0; k < problem->input_channels; k++)
    TRY(check_finite("a channel's frequency", filter->frequencies[k] = config->frequencies[k]));
  return allocate_copy(plan->device, filter->frequencies, problem->input_channels, sizeof(double),
                       &span->channel_offsets, &plan->scratch_bytes);
}

/* `staging` has room for the weights, and for a row of gains. */
static ryle_status start_variant(ryle_filter *filter, const ryle_filter_config *config,
                                 const filter_variant *variant, float *staging) {
  filter_plan *plan = &filter->plan;
  const filter_bank *bank = &plan->problem.bank;
  for (int64_t index = 0; index < bank->kept; index++) staging[2 * index] = (float)filter->scale;
  TRY(allocate_copy(plan->device, staging, 2 * (int64_t)bank->kept, sizeof *staging,
                    &filter->constant.gains, &plan->scratch_bytes));
  TRY(filter_weights(config, bank, staging));
  TRY(allocate_copy(plan->device, staging, window_length(bank), sizeof *staging,
                    &filter->constant.weights, &plan->scratch_bytes));
  plan->weights = staging;
  filter->variant = variant;
  return variant->create(plan);
}

static ryle_status prepare(ryle_filter *filter, const ryle_filter_config *config) {
  filter_plan *plan = &filter->plan;
  const filter_problem *problem = &plan->problem;
  filter_span *span = &filter->constant;
  const variant_traits *chosen;
  TRY(filter_problem_from(config, &plan->problem));
  if (config->access_source && plan->device->kind != RYLE_CUDA)
    return FAIL(RYLE_UNSUPPORTED, "access_source is CUDA code, but the device is %s",
                plan->device->name);
  TRY(choose_variant(&filter_variants, plan->device, problem, config->variant, &chosen));
  filter->scale = config->scale != 0 ? config->scale : 1;
  span->seed = config->seed;
  span->first_input = config->first_receiver * problem->samples.shape.polarizations;
  TRY(place_on_sky(filter, config));
  TRY(filter_allocate(plan, history_bytes(problem), 1, &span->history));
  TRY(filter_allocate(plan, 1, sizeof *span->position, &span->position));
  TRY(filter_allocate(plan, problem->inputs, sizeof *span->clipped, &span->clipped));
  TRY(filter_allocate(plan, problem->inputs, sizeof *span->power, &span->power));
  TRY(ryle_filter_reset(filter, NULL));

  float *staging = calloc(2 * (size_t)window_length(&problem->bank), sizeof *staging);
  if (!staging) return OUT_OF_MEMORY();
  ryle_status status = start_variant(filter, config, (const filter_variant *)chosen, staging);
  free(staging);
  plan->weights = NULL;
  plan->problem.access_source = NULL;
  return status ? status : ryle_stream_finish(plan->device, NULL);
}

ryle_status ryle_filter_create(ryle_device *device, const ryle_filter_config *config,
                               ryle_filter **filter) {
  ryle_filter_config ours;
  TRY(begin_create("filter", filter, sizeof **filter, device, config, &ours, sizeof ours));
  (*filter)->plan.device = device;
  ryle_status status = prepare(*filter, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_filter_destroy(*filter);
  *filter = NULL;
  return status;
}

void ryle_filter_destroy(ryle_filter *filter) {
  if (!filter) return;
  ryle_device *device = filter->plan.device;
  const filter_span *span = &filter->constant;
  if (filter->variant) filter->variant->destroy(&filter->plan);
  schedule_free(&filter->delays, device);
  schedule_free(&filter->gains, device);
  ryle_free(device, span->history);
  ryle_free(device, span->position);
  ryle_free(device, span->clipped);
  ryle_free(device, span->power);
  ryle_free(device, (void *)span->gains);
  ryle_free(device, (void *)span->weights);
  ryle_free(device, (void *)span->channel_offsets);
  free(filter->frequencies);
  free(filter);
}

/* Of one spectrum: the FIR, a radix-2 FFT, and a complex product for each kept channel. */
static double count_operations(const filter_bank *bank) {
  double values = (bank->real ? 1.0 : 2.0) * bank->step;
  return values * (2 * bank->taps + 2.5 * log2(bank->step)) + 6.0 * bank->kept;
}

ryle_status ryle_filter_describe(const ryle_filter *filter, ryle_filter_info *info) {
  TRY(check_given("filter", filter));
  const filter_problem *problem = &filter->plan.problem;
  double spectra = (double)problem->samples.shape.times / problem->bank.step;
  ryle_filter_info ours = {
      .variant = filter->variant->traits.name,
      .sample_bytes = problem->samples.bytes,
      .flag_bytes = problem->series * problem->flag_blocks,
      .output_bytes = problem->output.bytes,
      .output_flag_bytes = problem->series * problem->output.shape.times,
      .scratch_bytes = filter->plan.scratch_bytes,
      .output_channels = problem->output.shape.channels,
      .output_times = problem->output.shape.times,
      .step = problem->bank.step,
      .latency = filter_latency(problem),
      .centre = 0.5 * (double)(window_length(&problem->bank) - 1),
      .operations = (double)problem->series * spectra * count_operations(&problem->bank),
      .output_type = problem->output.format.type,
  };
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_filter_frequencies(const ryle_filter *filter, double *frequencies) {
  TRY(check_given("filter", filter));
  TRY(check_given("frequencies", frequencies));
  const filter_bank *bank = &filter->plan.problem.bank;
  filter_span span = filter->constant;
  span.channel_offsets = filter->frequencies;
  if (span.rate == 0) return FAIL(RYLE_INVALID, "frequencies need the config's rate, which is 0");
  for (int64_t channel = 0; channel < filter->plan.problem.input_channels; channel++)
    for (int index = 0; index < bank->kept; index++)
      *frequencies++ =
          zero_frequency(&span, (int)channel) + bank_bin(bank, index) * span.rate / bank->step;
  return RYLE_OK;
}

bool ryle_filter_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&filter_variants, device, index, info);
}
