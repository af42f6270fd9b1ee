#include "pipeline/channelizer.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

/* The order of the fine channels follows that of the coarse ones. */
static bool is_mirrored(const ryle_reader_info *facts) {
  bool rising = is_complex(facts->sample_format.type) || facts->sideband == RYLE_UPPER_SIDEBAND;
  double spacing = facts->channel_spacing;
  if (spacing == 0) spacing = facts->sideband == RYLE_UPPER_SIDEBAND ? 1 : -1;
  return facts->shape.channels > 1 && rising != (spacing > 0);
}

/* Without a sky frequency, phases refer to the baseband, where real samples start at 0 Hz. */
static double centre_frequency(const ryle_reader_info *facts) {
  if (!(facts->unknown & RYLE_FACT_FREQUENCY)) return facts->frequency;
  if (is_complex(facts->sample_format.type)) return 0;
  return (facts->sideband == RYLE_UPPER_SIDEBAND ? 0.25 : -0.25) * facts->rate;
}

static ryle_filter_config filter_config(const ryle_reader_info *facts,
                                        const ryle_channelizer_config *config,
                                        const spectra_request *request) {
  return (ryle_filter_config){
      .size = sizeof(ryle_filter_config),
      .type = facts->sample_format.type,
      .sideband = request->as_recorded ? RYLE_UPPER_SIDEBAND : facts->sideband,
      .channels = config->channels,
      .taps = config->taps,
      .window = config->window,
      .kaiser_beta = config->kaiser_beta,
      .cutoff = config->cutoff,
      .mirrored = is_mirrored(facts),
      .first_kept = config->first_kept,
      .kept = config->kept,
      .rate = facts->rate,
      .frequency = centre_frequency(facts),
      .channel_spacing = facts->channel_spacing,
      .output_type = request->type,
      .output_layout = request->layout,
      .output_times = request->times,
      .scale = request->scale,
      .dither = config->dither,
      .first_receiver = request->first_receiver,
      .variant = request->variant,
  };
}

static ryle_status find_bandpass(channelizer *stage, const ryle_filter_config *preceding,
                                 const ryle_filter_config *filter, double *largest) {
  stage->bandpass = calloc((size_t)max64(filter->channels, 1), sizeof *stage->bandpass);
  if (!stage->bandpass) return OUT_OF_MEMORY();
  TRY(ryle_filter_bandpass(preceding, filter, stage->bandpass));
  for (int64_t i = 0; i < filter->channels; i++) *largest = fmax(*largest, stage->bandpass[i]);
  return RYLE_OK;
}

/* Only the spectra that all delayed inputs cover are handed on, so that their sums compare. */
static ryle_status start_delays(channelizer *stage) {
  lane on = stage->bank.on;
  int64_t times;
  TRY(tracker_steer(&stage->delays, &stage->bank, &times));
  stage->bank.skipped = divide_up(stage->delays.most, stage->bank.info.step);
  TRY(ryle_alloc(on.device, stage->input->flag_bytes, (void **)&stage->all_flagged));
  return ryle_fill(on.device, on.stream, stage->all_flagged, 1, stage->input->flag_bytes);
}

ryle_status channelizer_init(channelizer *stage, lane on, ryle_device *cpu,
                             const ryle_reader_info *facts, const flow_format *input,
                             const ryle_channelizer_config *config, spectra_request request) {
  *stage = (channelizer){.input = input};
  TRY(tracker_init(&stage->delays, config, facts));
  ryle_filter_config filter = filter_config(facts, config, &request);
  stage->delays.first_input = request.first_receiver * facts->shape.polarizations;
  filter.frequency +=
      facts->channel_spacing *
      ((double)request.first_channel + (double)(input->shape.channels - facts->shape.channels) / 2);
  filter.max_delay = stage->delays.max_delay;
  double bandpass = 1;
  if (config->preceding) TRY(find_bandpass(stage, config->preceding, &filter, &bandpass));
  bool by_levels = request.scale == 0 && needs_levels(filter.type, request.type);
  if (request.scale == 0 && !by_levels)
    filter.scale = bounding_scale(filter.type, filter.channels, bandpass);
  TRY(bank_init(&stage->bank, on, input, filter));

  if (by_levels) TRY(scaling_init(&stage->levels, cpu, input, &filter));
  stage->bank.output.scales = stage->levels.scales;
  if (config->remove_dc) {
    TRY(survey_init(&stage->dc_survey, cpu, input, &(ryle_filter_config){0}));
    stage->dc = calloc((size_t)stage->dc_survey.count, 2 * sizeof *stage->dc);
    if (!stage->dc) return OUT_OF_MEMORY();
  }
  return filter.max_delay ? start_delays(stage) : RYLE_OK;
}

void channelizer_free(channelizer *stage) {
  ryle_free(stage->bank.on.device, stage->all_flagged);
  bank_free(&stage->bank);
  tracker_free(&stage->delays);
  scaling_free(&stage->levels);
  survey_free(&stage->dc_survey);
  free(stage->dc);
  free(stage->bandpass);
}

static ryle_status correct(channelizer *stage, const flow_block *block) {
  ryle_filter_gains corrections = {.size = sizeof corrections,
                                   .from = bank_position(&stage->bank),
                                   .gains = stage->levels.gains,
                                   .bandpass = stage->bandpass,
                                   .dc = stage->dc};
  bool settling = scaling_is_open(&stage->levels);
  if (!settling && !stage->dc && (stage->corrected || !stage->bandpass)) return RYLE_OK;
  if (stage->dc) TRY(survey_running_means(&stage->dc_survey, block, stage->dc));
  if (settling) TRY(scaling_take(&stage->levels, block, corrections));
  stage->corrected = true;
  return ryle_filter_set_gains(stage->bank.filter, stage->bank.on.stream, &corrections);
}

static ryle_status track(channelizer *stage, flow_block block) {
  for (int64_t end = block.first_time + block.times; block.first_time < end;
       block.first_time += block.times) {
    TRY(tracker_steer(&stage->delays, &stage->bank, &block.times));
    block.times = min64(block.times, end - block.first_time);
    TRY(bank_take(&stage->bank, &block));
  }
  return RYLE_OK;
}

ryle_status channelizer_take(void *context, const flow_block *block) {
  channelizer *stage = context;
  stage->latest_samples = block->samples;
  TRY(correct(stage, block));
  return track(stage, *block);
}

static void warn_of_clipping(const channelizer *stage, const int64_t *counts, int64_t *clipped) {
  const flow_format *output = &stage->bank.output;
  int64_t worst = 0, pols = output->shape.polarizations;
  for (int64_t input = 0; input < input_count(output->shape); input++) {
    *clipped += counts[input];
    if (counts[input] > counts[worst]) worst = input;
  }
  double values = 2 * (double)stage->bank.made * (double)output->shape.channels;
  if ((double)counts[worst] > tolerable_clipping(output->format.type) * values)
    ryle_warn("%.2g%% of the values of receiver %" PRId64 ", pol %" PRId64 " were clipped to fit "
              "%s, and %" PRId64 " in all; a wider --precision avoids that",
              100 * (double)counts[worst] / values, worst / pols, worst % pols,
              ryle_type_name(output->format.type), *clipped);
}

ryle_status channelizer_finish(channelizer *stage, int64_t *clipped) {
  /* Flagged samples push out what the delays held back. That can be seconds of spectra, which
   * ryle_filter_flush would need in one buffer. */
  flow_block padding = {.samples = stage->latest_samples, .flags = stage->all_flagged};
  for (int64_t left = stage->delays.max_delay + stage->delays.least; left; left -= padding.times) {
    padding.times = min64(left, stage->input->shape.times);
    TRY(track(stage, padding));
  }
  TRY(bank_flush(&stage->bank));
  if (stage->bank.made <= stage->bank.skipped)
    return FAIL(RYLE_BAD_DATA,
                "the delays span %" PRId64
                " samples, so the inputs do not overlap by a whole spectrum",
                stage->delays.most - stage->delays.least);

  ryle_filter_counters counters = {
      .size = sizeof counters,
      .clipped = calloc((size_t)input_count(stage->input->shape), sizeof(int64_t))};
  int64_t *counts = counters.clipped;
  if (!counts) return OUT_OF_MEMORY();
  ryle_status status =
      ryle_filter_read_counters(stage->bank.filter, stage->bank.on.stream, &counters);
  if (status == RYLE_OK) warn_of_clipping(stage, counts, clipped);
  free(counts);
  return status;
}
