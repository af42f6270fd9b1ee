#include "cases/dedispersing.h"

#include "cases/settings.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>

/* The DM that smears the lowest output channel over this part of a transform. */
static double dm_for_smear(const ryle_dedisperser_config *config, double smear) {
  double width = (config->type & RYLE_COMPLEX ? 1 : 0.5) * config->rate;
  double low = config->frequency - width * (double)config->input_channels / 2;
  double high = low + width / (double)max64(config->channels, 1);
  return smear * (double)config->fft_length / config->rate /
         (RYLE_DISPERSION * (1 / (low * low) - 1 / (high * high)));
}

static ryle_status size_buffer(dedispersing *problem, int64_t samples, bool whole_stream) {
  ryle_dedisperser_config *config = &problem->config;
  ryle_dedisperser_info *info = &problem->info;
  ryle_shape shape = {config->receivers, config->polarizations, config->input_channels, 1};
  config->times = 1;
  TRY(ryle_dedisperser_sizes(config, info));
  int64_t series = shape.receivers * shape.polarizations * shape.channels;
  if (samples) problem->segments = divide_up(samples, series * info->fft_length);
  TRY(check_range("segments", problem->segments, 1, 1 << 24));
  config->times = problem->segments * info->segment_step;
  if (whole_stream) {
    config->times += info->latency - info->segment_step / 2;
    config->times = round_up(config->times, 8);
    config->output_times = (config->times + 2 * info->fft_length) / info->step;
  }
  shape.times = config->times;
  TRY(ryle_layout_resolve(&problem->layout, config->type, shape, NULL));
  config->layout = &problem->layout;
  return ryle_dedisperser_sizes(config, info);
}

ryle_status read_dedispersing(const char *text, bool whole_stream, dedispersing *problem) {
  static const char *const sidebands[] = {"upper", "lower", NULL};
  static const char *const detections[] = {"voltages", "i", "iquv", "coherency", NULL};
  static const char *const signals[] = {"noise", "tone", "dc", "beside", "dispersed", NULL};
  *problem = (dedispersing){.config = {.size = sizeof problem->config,
                                       .type = RYLE_CI8,
                                       .receivers = 1,
                                       .polarizations = 1,
                                       .input_channels = 1,
                                       .rate = 1e6,
                                       .frequency = 400e6,
                                       .precision = RYLE_CF16},
                            .info.size = sizeof problem->info,
                            .segments = 3};
  ryle_dedisperser_config *config = &problem->config;
  TRY(ryle_layout_parse("receiver,pol,channel,time", &problem->layout));
  int64_t align = 0, dm_count = 1, samples = 0;
  double smear = 0.1, dm = NAN;
  const setting settings[] = {
      {"type", SETTING_TYPE, &config->type, NULL},
      {"encoding", SETTING_ENCODING, &config->encoding, NULL},
      {"order", SETTING_ORDER, &config->order, NULL},
      {"layout", SETTING_LAYOUT, &problem->layout, NULL},
      {"sideband", SETTING_CHOICE, &config->sideband, sidebands},
      {"receivers", SETTING_COUNT, &config->receivers, NULL},
      {"pols", SETTING_COUNT, &config->polarizations, NULL},
      {"inputs", SETTING_COUNT, &config->input_channels, NULL},
      {"rate", SETTING_REAL, &config->rate, NULL},
      {"frequency", SETTING_REAL, &config->frequency, NULL},
      {"flag-times", SETTING_COUNT, &config->flag_times, NULL},
      {"flag-channels", SETTING_COUNT, &config->flag_channels, NULL},
      {"length", SETTING_COUNT, &config->fft_length, NULL},
      {"overlap", SETTING_COUNT, &config->overlap, NULL},
      {"smear", SETTING_REAL, &smear, NULL},
      {"dm", SETTING_REAL, &dm, NULL},
      {"dms", SETTING_COUNT, &dm_count, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"align", SETTING_COUNT, &align, NULL},
      {"detection", SETTING_CHOICE, &config->detection, detections},
      {"integration", SETTING_COUNT, &config->integration, NULL},
      {"precision", SETTING_TYPE, &config->precision, NULL},
      {"signal", SETTING_CHOICE, &problem->signal, signals},
      {"segments", SETTING_COUNT, &problem->segments, NULL},
      {"samples", SETTING_COUNT, &samples, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  TRY(check_range("receivers", config->receivers, 1, INT32_MAX));
  TRY(check_range("pols", config->polarizations, 1, 2));
  TRY(check_range("inputs", config->input_channels, 1, INT32_MAX));
  TRY(check_range("dms", dm_count, 1, MOST_TRIAL_DMS));
  TRY(check_range("samples", samples, 0, INT64_C(1) << 40));
  if (isnan(dm)) dm = dm_for_smear(config, smear);
  for (int64_t i = 0; i < dm_count; i++)
    problem->dms[i] = dm * (double)(dm_count - i) / (double)dm_count;
  config->dms = problem->dms;
  config->dm_count = dm_count;
  config->align = align;
  return size_buffer(problem, samples, whole_stream);
}

/* Squaring doubles a relative error. */
double dedispersion_tolerance(ryle_type precision, ryle_detection detection) {
  return (precision == RYLE_CF16 ? 2e-3 : 1e-5) * (detection == RYLE_VOLTAGES ? 1 : 2);
}

int64_t part_offset(const dedispersing *problem, int64_t channel, int64_t receiver, int64_t pol,
                    int part) {
  const ryle_layout *layout = &problem->layout;
  bool swapped = problem->config.order & RYLE_IMAG_FIRST;
  return ryle_layout_offset(layout, RYLE_CHANNEL, channel) +
         ryle_layout_offset(layout, RYLE_RECEIVER, receiver) +
         ryle_layout_offset(layout, RYLE_POL, pol) +
         ryle_layout_offset(layout, RYLE_PART, part != swapped);
}
