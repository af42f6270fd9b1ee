#include "pipeline/stages/filter/scaling.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>

static const double LARGEST_HALF = 65504, MOST_TAPS = 32;
static const double FAINTEST_CHANNEL = 1e-6; /* in power, of its input's mean */
static const double LEAST_SPECTRA = 32;      /* with fewer, a channel's low power may be chance */
static const int PATIENCE = 8;               /* blocks after which a silent input counts as dead */

/* Types with too few levels to span a spectrum; each channel gets its own scale. */
static bool is_narrow(ryle_type precision) { return ryle_type_bits(precision) <= 8; }

/* Of a real value. */
static double target_rms(ryle_type precision) {
  switch (precision) {
  case RYLE_CI4: return 2.5; /* rounding adds about the power that clipping takes */
  case RYLE_CI8: return 20;
  case RYLE_CE4M3:
  case RYLE_CE5M2: return 8;
  default: return 1. / 16; /* fp16 then has 120 dB above, and full precision to 60 dB below */
  }
}

double tolerable_clipping(ryle_type precision) {
  return precision == RYLE_CI4 ? 0.02 : precision == RYLE_CI8 ? 1e-5 : 0;
}

bool needs_levels(ryle_type input, ryle_type precision) {
  return is_narrow(precision) || (input & ~RYLE_COMPLEX) > RYLE_I16;
}

double bounding_scale(ryle_type input, int64_t channels, double bandpass) {
  /* The weights' squares sum to 1, so their magnitudes sum to at most the root of their number. */
  double weights = channels ? sqrt(2. * MOST_TAPS * (double)channels) : 1;
  double sample = ldexp(M_SQRT2, ryle_type_bits(input)); /* with room for the DC */
  return fmin(1, exp2(floor(log2(LARGEST_HALF / (sample * weights * bandpass)))));
}

ryle_status scaling_init(scaling *levels, const stage *owner, const ryle_filter_config *config) {
  TRY(meter_open(&levels->meter, owner, config));
  levels->precision = config->output_type;
  levels->inputs = levels->meter.inputs;
  levels->channels = levels->meter.info.output_channels;
  levels->scales = calloc((size_t)levels->meter.count, sizeof *levels->scales);
  levels->gains = calloc((size_t)levels->meter.count, 2 * sizeof *levels->gains);
  levels->settled = calloc((size_t)levels->inputs, sizeof *levels->settled);
  if (!levels->scales || !levels->gains || !levels->settled) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < levels->meter.count; i++) levels->scales[i] = levels->gains[2 * i] = 1;
  return RYLE_OK;
}

void scaling_free(scaling *levels) {
  meter_close(&levels->meter);
  free(levels->scales);
  free(levels->gains);
  free(levels->settled);
}

/* Leaves out zeros, which come before a signal starts. */
static double mean_power(const moments *series, int64_t count) {
  double power = 0, values = 0;
  for (int64_t i = 0; i < count; i++) {
    power += series[i].power;
    values += series[i].nonzero;
  }
  return values > 0 ? power / values : 0;
}

static void settle(scaling *levels, int64_t input, double mean) {
  bool narrow = is_narrow(levels->precision);
  for (int64_t i = input * levels->channels; i < (input + 1) * levels->channels; i++) {
    const moments *series = &levels->meter.moments[i];
    double least = series->nonzero < LEAST_SPECTRA ? mean : FAINTEST_CHANNEL * mean;
    double power = narrow ? fmax(mean_power(series, 1), least) : mean;
    double scale = target_rms(levels->precision) / sqrt(power / 2);
    if (!narrow) scale = exp2(round(log2(scale))); /* which rounds nothing */
    levels->scales[i] = levels->gains[2 * i] = (float)fmin(scale, 0x1p120);
  }
  levels->settled[input] = true;
  levels->changes++;
}

ryle_status scaling_take(scaling *levels, const stream_block *block,
                         ryle_filter_gains corrections) {
  moment_meter *meter = &levels->meter;
  corrections.from = meter->made * meter->info.step;
  corrections.gains = NULL;
  TRY(ryle_filter_set_gains(meter->filter, NULL, &corrections));
  TRY(meter_take(meter, block));

  double everywhere = mean_power(meter->moments, meter->count);
  if (everywhere == 0) return RYLE_OK;
  bool last = ++levels->blocks == PATIENCE, open = false;
  for (int64_t input = 0; input < levels->inputs; input++) {
    if (levels->settled[input]) continue;
    double mean = mean_power(meter->moments + input * levels->channels, levels->channels);
    if (mean > 0 || last)
      settle(levels, input, mean > 0 ? mean : everywhere);
    else
      open = true;
  }
  if (!open) meter_close(meter);
  return RYLE_OK;
}
