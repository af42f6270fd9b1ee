/* Checking a config, and filling in its defaults. */
#include "dedisperser/problem.h"

#include "core/block.h"
#include "core/integers.h"

#include <math.h>

/* Kernels count series and rows in 32 bits. */
static const int64_t MOST_ROWS = 1 << 26, MOST_CHANNELS = 1 << 20, MOST_INTEGRATION = 1 << 24;
static const int64_t MOST_TIMES = INT64_C(1) << 40;
static const double MOST_BYTES = 0x1p50;

/* Transforms in 16 bits add noise 61 dB below a segment's power. That is harmless while no sample
 * can be much more than 40 dB above the least noise, which has a step of 1. */
static const float MOST_HALF_RANGE = 128;

static ryle_status take_samples(const ryle_dedisperser_config *config,
                                dedisperser_problem *problem) {
  ryle_shape shape = {config->receivers ? config->receivers : 1, config->polarizations,
                      config->input_channels, config->times};
  TRY(complete_shape(&shape, "input_channels",
                     (ryle_shape){MOST_ROWS, 2, MOST_CHANNELS, MOST_TIMES}));
  TRY(check_range("flag_times", config->flag_times, 0, MOST_TIMES));
  TRY(check_range("flag_channels", config->flag_channels, 0, MOST_CHANNELS));
  TRY(check_range("sideband", config->sideband, RYLE_UPPER_SIDEBAND, RYLE_LOWER_SIDEBAND));
  problem->real = !(config->type & RYLE_COMPLEX);
  problem->lower_sideband = config->sideband == RYLE_LOWER_SIDEBAND;
  problem->series = shape.receivers * shape.polarizations * shape.channels;
  problem->flag_times = config->flag_times;
  problem->flag_channels = max64(config->flag_channels, 1);
  problem->flag_blocks = config->flag_times ? divide_up(shape.times, config->flag_times) : 0;
  ryle_format format = {config->type, config->encoding, config->order};
  return sample_buffer_from(format, shape, config->layout ? config->layout : &series_major,
                            &problem->samples);
}

static ryle_status take_band(const ryle_dedisperser_config *config, dedisperser_problem *problem) {
  TRY(check_positive("rate", config->rate));
  TRY(check_finite("frequency", config->frequency));
  TRY(check_finite("channel_spacing", config->channel_spacing));
  TRY(check_range("channels", config->channels, 0, MOST_CHANNELS));
  double width = (problem->real ? 0.5 : 1) * config->rate;
  problem->rate = config->rate;
  problem->frequency = config->frequency;
  problem->channel_spacing = config->channel_spacing != 0 ? config->channel_spacing
                             : problem->lower_sideband    ? -width
                                                          : width;
  problem->channels = max64(config->channels, 1);
  problem->output_channels = problem->channels * problem->samples.shape.channels;
  int64_t own = problem->samples.shape.channels,
          all = config->all_channels ? config->all_channels : own;
  TRY(check_range("all_channels", all, own, MOST_CHANNELS));
  TRY(check_range("first_channel", config->first_channel, 0, all - own));
  problem->first_channel = config->first_channel * problem->channels;
  problem->band_channels = all * problem->channels;
  int64_t highest = problem->channel_spacing > 0 ? all - 1 : 0;
  problem->frequencies = config->frequencies;
  for (int64_t k = 0; config->frequencies && k < all; k++) {
    TRY(check_finite("a channel's frequency", config->frequencies[k]));
    if (config->frequencies[k] > config->frequencies[highest]) highest = k;
  }
  problem->highest_channel =
      highest * problem->channels + (problem->channel_spacing > 0 ? problem->channels - 1 : 0);
  return check_range("input_channels * channels", problem->band_channels, 1, MOST_CHANNELS);
}

static ryle_status take_dms(const ryle_dedisperser_config *config, dedisperser_problem *problem) {
  TRY(check_range("dm_count", config->dm_count, config->dms != NULL, config->dms ? MOST_ROWS : 0));
  if (config->dms && config->dm != 0)
    return FAIL(RYLE_INVALID, "dm and dms are both given; give one");
  problem->dm_count = max64(config->dm_count, 1);
  for (int64_t index = 0; index < problem->dm_count; index++)
    if (!(config_dm(config, index) >= 0) || isinf(config_dm(config, index)))
      return FAIL(RYLE_INVALID, "a DM is %g; it must be 0 or more", config_dm(config, index));
  int64_t rows = problem->dm_count * problem->output_channels;
  TRY(check_range("DMs * output channels", rows, 1, MOST_ROWS));
  return check_range("DMs * output channels * receivers", rows * problem->samples.shape.receivers,
                     1, MOST_ROWS);
}

static ryle_status take_detection(const ryle_dedisperser_config *config,
                                  dedisperser_problem *problem) {
  int64_t pols = problem->samples.shape.polarizations;
  TRY(check_detection(config->detection, RYLE_COHERENCY, pols));
  TRY(check_range("integration", config->integration, 0, MOST_INTEGRATION));
  if (config->detection == RYLE_VOLTAGES && config->integration > 1)
    return FAIL(RYLE_INVALID, "integration is %" PRId64 ", but voltages are not summed",
                config->integration);
  problem->detection = config->detection;
  problem->integration = max64(config->integration, 1);
  problem->products = config->detection == RYLE_VOLTAGES   ? pols
                      : config->detection == RYLE_STOKES_I ? 1
                                                           : 4;
  return RYLE_OK;
}

static ryle_status size_output(const ryle_dedisperser_config *config,
                               dedisperser_problem *problem) {
  int64_t flushed = (problem->bins - problem->lead - problem->after) / problem->integration;
  problem->segment_outputs = problem->valid / problem->integration;
  problem->most_segments = max64(divide_up(config->times, problem->segment_step),
                                 divide_up(flushed, problem->segment_outputs));
  int64_t most = problem->most_segments * problem->segment_outputs;
  TRY(check_range("output_times", config->output_times, 0, MOST_TIMES));
  problem->output_times = config->output_times ? config->output_times : most;
  double longest = (double)max64(max64(most, problem->output_times), problem->longest_hold);
  if (16 * longest * (double)output_flag_rows(problem) > MOST_BYTES ||
      8 * (double)problem->history_length * (double)problem->series > MOST_BYTES)
    return FAIL(RYLE_INVALID, "the buffers would take more than 2^50 bytes");
  return RYLE_OK;
}

ryle_status dedisperser_problem_from(const ryle_dedisperser_config *config,
                                     dedisperser_problem *problem) {
  if (config->precision && config->precision != RYLE_CF16 && config->precision != RYLE_CF32)
    return FAIL(RYLE_INVALID, "precision is %s; it must be cf16 or cf32",
                type_text(config->precision));
  *problem = (dedisperser_problem){.align = config->align};
  TRY(take_samples(config, problem));
  const sample_format *format = &problem->samples.format;
  bool narrow = format->bits <= 8 && format->largest <= MOST_HALF_RANGE;
  problem->half_allowed = config->precision ? config->precision == RYLE_CF16 : narrow;
  TRY(take_band(config, problem));
  TRY(take_dms(config, problem));
  TRY(take_detection(config, problem));
  TRY(choose_segments(config, problem));
  return size_output(config, problem);
}
