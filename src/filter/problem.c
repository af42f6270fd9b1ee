/* Checking a config, and filling in its defaults. */
#include "filter/problem.h"

#include "core/block.h"
#include "core/integers.h"

#include <math.h>

enum { MOST_CHANNELS = 65536, DEFAULT_TAPS = 16 };

/* Kernels count series and channels in 32 bits, and the history's size must fit 64. */
static const int64_t MOST_SERIES = 1 << 28, MOST_OUTPUT_CHANNELS = 1 << 24, MOST_DELAY = 1 << 28;
static const int64_t MOST_TIMES = INT64_C(1) << 40;

/* In channels, of one input. Twice that on a baseline costs the default bank 0.2% of the signal. */
static const double HARMLESS_FRINGE_RATE = 0.01, EARTH_ROTATION = 7.3e-5; /* radians a second */

static bool needs_rotation(const ryle_filter_config *config, const filter_bank *bank) {
  if (config->rotation || config->rate == 0) return config->rotation == RYLE_ROTATE_BEFORE;
  double width = fmax(fabs(config->channel_spacing), config->rate);
  double highest = fabs(config->frequency) + width * (double)config->input_channels / 2;
  for (int64_t k = 0; config->frequencies && k < max64(config->input_channels, 1); k++)
    highest = fmax(highest, fabs(config->frequencies[k]) + config->rate / 2);
  double hertz = highest * (double)config->max_delay / config->rate * EARTH_ROTATION;
  return hertz * bank->step / config->rate > HARMLESS_FRINGE_RATE;
}

static void order_channels(const ryle_filter_config *config, filter_bank *bank) {
  int first = (int)config->first_kept;
  bank->first_bin = config->mirrored ? bank->channels - 1 - first : first;
  bank->bin_step = config->mirrored ? -1 : 1;
  bank->unshifted = config->unshifted && !bank->real;
  if (!bank->real && !bank->unshifted) bank->first_bin -= bank->channels / 2;
  if (bank->real && bank->lower_sideband) {
    bank->first_bin = -bank->first_bin;
    bank->bin_step = -bank->bin_step;
  }
}

ryle_status filter_bank_from(const ryle_filter_config *config, filter_bank *bank) {
  ryle_format format = {config->type, config->encoding, config->order};
  TRY(ryle_format_resolve(&format));
  TRY(check_range("sideband", config->sideband, RYLE_UPPER_SIDEBAND, RYLE_LOWER_SIDEBAND));
  TRY(check_range("channels", config->channels, 0, MOST_CHANNELS));
  TRY(check_range("taps", config->taps, 0, FILTER_MOST_TAPS));
  if (!config->channels && config->weights)
    return FAIL(RYLE_INVALID, "weights are given, but channels is 0, which does not filter");
  TRY(check_range("rotation", config->rotation, RYLE_ROTATE_AS_NEEDED, RYLE_ROTATE_AFTER));
  if (config->interpolate && (config->channels || !(config->type & RYLE_COMPLEX)))
    return FAIL(RYLE_INVALID, "`interpolate` is for complex samples and 0 channels");
  *bank = (filter_bank){.passes_through = !config->channels,
                        .real_samples = !(config->type & RYLE_COMPLEX),
                        .real = !(config->type & RYLE_COMPLEX),
                        .lower_sideband = config->sideband == RYLE_LOWER_SIDEBAND,
                        .channels = 1,
                        .taps = config->interpolate ? RYLE_INTERPOLATION_TAPS : 1,
                        .step = 1};
  if (config->channels) {
    bank->channels = (int)config->channels;
    bank->taps = config->taps ? (int)config->taps : DEFAULT_TAPS;
    bank->step = bank->real ? 2 * bank->channels : bank->channels;
  }
  TRY(check_range("first_kept", config->first_kept, 0, bank->channels - 1));
  TRY(check_range("kept", config->kept, 0, bank->channels - config->first_kept));
  bank->kept = (int)(config->kept ? config->kept : bank->channels - config->first_kept);
  order_channels(config, bank);
  bank->rotates = config->channels && needs_rotation(config, bank);
  if (bank->rotates) {
    bank->real = false;
    bank->channels = bank->step;
  }
  return RYLE_OK;
}

static ryle_status check_quantities(const ryle_filter_config *config) {
  if (config->rate != 0) TRY(check_positive("rate", config->rate));
  TRY(check_finite("frequency", config->frequency));
  TRY(check_finite("channel_spacing", config->channel_spacing));
  TRY(check_finite("scale", (float)config->scale));
  TRY(check_range("flag_times", config->flag_times, 0, MOST_TIMES));
  TRY(check_range("max_delay", config->max_delay, 0, MOST_DELAY));
  TRY(check_range("output_times", config->output_times, 0, MOST_TIMES));
  return check_range("first_receiver", config->first_receiver, 0, MOST_SERIES);
}

static ryle_status describe_output(const ryle_filter_config *config, filter_problem *problem) {
  ryle_type type = config->output_type ? config->output_type : RYLE_CF16;
  bool integer = type == RYLE_CI4 || type == RYLE_CI8;
  if (!integer && type != RYLE_CE4M3 && type != RYLE_CE5M2 && type != RYLE_CF16 &&
      type != RYLE_CF32)
    return FAIL(RYLE_INVALID, "output_type is %s; it must be ci4, ci8, ce4m3, ce5m2, cf16 or cf32",
                type_text(type));
  problem->dither = config->dither && integer;
  ryle_shape shape = problem->samples.shape;
  shape.channels *= problem->bank.kept;
  TRY(check_range("input_channels * kept", shape.channels, 1, MOST_OUTPUT_CHANNELS));
  problem->most_spectra = divide_up(max64(shape.times, config->max_delay), problem->bank.step);
  shape.times = config->output_times ? config->output_times : problem->most_spectra;
  problem->most_spectra = min64(problem->most_spectra, shape.times);
  if (sample_buffer_from((ryle_format){.type = type}, shape, config->output_layout,
                         &problem->output))
    return FAIL(RYLE_INVALID, "output_layout: %s", ryle_error());
  problem->output_paired = has_paired_parts(&problem->output);
  if (type == RYLE_CI4 && !problem->output_paired)
    return FAIL(RYLE_INVALID, "output_layout must keep the two parts of a ci4 value in one byte");
  return RYLE_OK;
}

ryle_status filter_problem_from(const ryle_filter_config *config, filter_problem *problem) {
  ryle_shape shape = {config->receivers, config->polarizations, config->input_channels,
                      config->times};
  TRY(complete_shape(&shape, "input_channels",
                     (ryle_shape){MOST_SERIES, 2, MOST_OUTPUT_CHANNELS, MOST_TIMES}));
  TRY(check_quantities(config));
  *problem = (filter_problem){
      .access_source = config->access_source,
      .variant_named = config->variant != NULL,
      .inputs = shape.receivers * shape.polarizations,
      .input_channels = shape.channels,
      .series = shape.receivers * shape.polarizations * shape.channels,
      .flag_times = config->flag_times,
      .flag_blocks = config->flag_times ? divide_up(shape.times, config->flag_times) : 0,
      .max_delay = config->max_delay,
      .history_length = 1,
      .measure_power = config->measure_power,
  };
  TRY(check_range("receivers * polarizations * input_channels", problem->series, 1, MOST_SERIES));
  TRY(filter_bank_from(config, &problem->bank));
  problem->history_times = window_length(&problem->bank) - 1 + 2 * config->max_delay;
  while (problem->history_length < problem->history_times) problem->history_length *= 2;
  ryle_format format = {config->type, config->encoding, config->order};
  TRY(sample_buffer_from(format, shape, config->layout ? config->layout : &series_major,
                         &problem->samples));
  return describe_output(config, problem);
}
