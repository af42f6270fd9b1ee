#include "ultrasound/scan.h"

#include "core/arguments.h"

#include <math.h>
#include <stdlib.h>

static const double USUAL_BAND = 0.75, MOST_AXIS_PIXELS = 1 << 30, MOST_PITCH_WAVELENGTHS = 100;

/* The widest band that does not alias. RF may be undersampled, within one Nyquist zone. */
static double widest_band(const ryle_ultrasound_config *config) {
  if (config->type & RYLE_COMPLEX)
    return fmin(config->rate - 2 * fabs(config->frequency - config->demodulation),
                2 * config->frequency);
  return 2 * fabs(remainder(config->frequency, config->rate / 2));
}

/* Frequencies that are 1 / duration apart describe every time in the record. */
static ryle_status choose_frequencies(const ryle_ultrasound_config *config, ryle_grid_axis *axis) {
  double widest = widest_band(config), step = config->rate / (double)config->samples;
  if (!(widest >= step))
    return FAIL(RYLE_INVALID,
                "%" PRId64 " %s samples at %g Hz resolve no band round %g Hz that does not alias",
                config->samples, config->type & RYLE_COMPLEX ? "IQ" : "RF", config->rate,
                config->frequency);
  double band = config->bandwidth;
  if (band == 0) band = fmin(USUAL_BAND * config->frequency, widest);
  TRY(check_positive("the bandwidth", band));
  if (band > widest * (1 + 1e-6))
    return FAIL(RYLE_INVALID,
                "the bandwidth is %g Hz, but at this rate more than %g Hz (%.0f%%) would alias",
                band, widest, floor(100 * widest / config->frequency));
  if (band < step / 2)
    return FAIL(RYLE_INVALID, "the bandwidth is %g Hz, but the record resolves only %g Hz", band,
                step);
  /* They are those of a trace's own DFT, so that an offset of the converter adds nothing to RF. For
   * the same reason they avoid the edges of its Nyquist zone. */
  bool is_iq = config->type & RYLE_COMPLEX;
  double zero = is_iq ? config->demodulation : 0, count = fmax(round(band / step), 1);
  double first = round((config->frequency - zero) / step - (count - 1) / 2),
         last = first + count - 1;
  if (!is_iq) {
    double half = (double)config->samples / 2, zone = floor(config->frequency / step / half);
    first = fmax(first, floor(zone * half) + 1);
    last = fmax(fmin(last, ceil((zone + 1) * half) - 1), first);
  }
  *axis = (ryle_grid_axis){(int64_t)(last - first) + 1, zero + first * step, step};
  return RYLE_OK;
}

static ryle_status place_elements(const ryle_ultrasound_config *config, double *positions) {
  if (config->positions && config->pitch != 0)
    return FAIL(RYLE_INVALID, "the probe has both a pitch and positions; give one of them");
  if (config->positions) {
    memcpy(positions, config->positions, (size_t)config->elements * sizeof(double[3]));
    return RYLE_OK;
  }
  TRY(check_positive("the pitch", config->pitch));
  double wavelengths = config->pitch * config->frequency / config->sound_speed;
  if (wavelengths > MOST_PITCH_WAVELENGTHS)
    return FAIL(RYLE_INVALID, "the pitch is %g m, or %.0f wavelengths; is its unit missing?",
                config->pitch, wavelengths);
  for (int64_t i = 0; i < config->elements; i++)
    positions[3 * i] = ((double)i - (double)(config->elements - 1) / 2) * config->pitch;
  return RYLE_OK;
}

static ryle_status aim_wave(const ryle_ultrasound_config *config, const double *positions,
                            int64_t wave, double direction[3], double *time) {
  double along = config->angles ? config->angles[2 * wave] : 0;
  double across = config->angles ? config->angles[2 * wave + 1] : 0;
  if (!(fabs(along) + fabs(across) < M_PI_2))
    return FAIL(RYLE_INVALID, "wave %" PRId64 " is steered by %g and %g degrees, out of the medium",
                wave, along * 180 / M_PI, across * 180 / M_PI);
  direction[0] = sin(along);
  direction[1] = sin(across);
  direction[2] = sqrt(fmax(1 - direction[0] * direction[0] - direction[1] * direction[1], 0));
  double first = INFINITY;
  for (const double *e = positions; e < positions + 3 * config->elements; e += 3)
    first = fmin(first, direction[0] * e[0] + direction[1] * e[1] + direction[2] * e[2]);
  *time = config->timed_from_origin ? 0 : -first / config->sound_speed;
  return RYLE_OK;
}

/* Fills in an axis that has no count, centred on the span. */
static ryle_grid_axis span_axis(ryle_grid_axis axis, double from, double to, double usual_step) {
  if (axis.count) return axis;
  double step = axis.step != 0 ? axis.step : usual_step;
  double gaps = floor(fmin(fmax((to - from) / fabs(step), 0), MOST_AXIS_PIXELS) + 1e-6);
  return (ryle_grid_axis){(int64_t)gaps + 1, (from + to - gaps * step) / 2, step};
}

static ryle_status choose_pixels(const ryle_ultrasound_config *config,
                                 ryle_echo_model_config *model) {
  double least[3] = {INFINITY, INFINITY, INFINITY}, most[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int64_t i = 0; i < 3 * config->elements; i++) {
    least[i % 3] = fmin(least[i % 3], model->positions[i]);
    most[i % 3] = fmax(most[i % 3], model->positions[i]);
  }
  double step = config->sound_speed / config->frequency / 2;
  double reach = config->sound_speed * model->latest;
  model->x = span_axis(config->x, least[0], most[0], step);
  model->y = span_axis(config->y, least[1], most[1], step);
  model->z = span_axis(config->z, most[2] + config->sound_speed * fmax(model->earliest, 0) / 2,
                       most[2] + reach / 2, step);
  /* These catch a length or a time in the wrong unit, which would give an empty image. */
  if (fmax(most[0] - least[0], most[1] - least[1]) > 100 * reach)
    return FAIL(RYLE_INVALID, "the probe is %g m wide, but sound travels only %g m in the record",
                fmax(most[0] - least[0], most[1] - least[1]), reach);
  const ryle_grid_axis axes[] = {model->x, model->y, model->z};
  for (int d = 0; d < 3; d++) {
    double last = axes[d].first + axes[d].step * (double)(axes[d].count - 1);
    if (fmin(axes[d].first, last) > most[d] + reach ||
        fmax(axes[d].first, last) < least[d] - reach || fabs(last - axes[d].first) > 100 * reach)
      return FAIL(RYLE_INVALID,
                  "%c runs from %g to %g m, but sound travels only %g m in the record", "xyz"[d],
                  axes[d].first, last, reach);
  }
  return RYLE_OK;
}

/* `tables` has room for the positions, the directions and the waves' times, and is zeroed. */
static ryle_status describe_model(const ryle_ultrasound_config *config, double *tables,
                                  ryle_echo_model_config *model) {
  double *directions = tables + 3 * config->elements, *times = directions + 3 * config->waves;
  TRY(check_positive("the rate", config->rate));
  if (!(config->frequency >= 1e3))
    return FAIL(RYLE_INVALID, "the frequency is %g Hz; it must be 1 kHz or more",
                config->frequency);
  if (!(config->sound_speed >= 50 && config->sound_speed <= 2e4))
    return FAIL(RYLE_INVALID, "the sound speed is %g m/s; it must be from 50 to 20000",
                config->sound_speed);
  if (!isfinite(config->first_sample_time + config->demodulation))
    return FAIL(RYLE_INVALID, "first_sample_time and demodulation must be finite");
  *model = (ryle_echo_model_config){
      .size = sizeof *model,
      .elements = config->elements,
      .positions = tables,
      .waves = config->waves,
      .directions = directions,
      .wave_times = times,
      .sound_speed = config->sound_speed,
      .earliest = config->first_sample_time,
      .latest = config->first_sample_time + (double)(config->samples - 1) / config->rate,
      .f_number = config->f_number,
      .type = config->precision,
  };
  if (model->latest <= 0) return FAIL(RYLE_INVALID, "the record ends before the wave is sent");
  if (model->latest * (config->frequency + config->rate) > RYLE_NUDFT_MAX_TURNS / 2.0)
    return FAIL(RYLE_INVALID, "the record ends %g s after time zero, which is too many periods",
                model->latest);
  TRY(choose_frequencies(config, &model->frequencies));
  TRY(place_elements(config, tables));
  for (int64_t wave = 0; wave < config->waves; wave++)
    TRY(aim_wave(config, tables, wave, directions + 3 * wave, times + wave));
  return choose_pixels(config, model);
}

ryle_status model_scan(ryle_device *device, const ryle_ultrasound_config *config,
                       ryle_ultrasound_info *info, ryle_echo_model **model) {
  double *tables = calloc((size_t)(3 * config->elements + 4 * config->waves), sizeof *tables);
  if (!tables) return OUT_OF_MEMORY();
  ryle_echo_model_config described = {0};
  ryle_status status = describe_model(config, tables, &described);
  if (status == RYLE_OK) status = ryle_echo_model_create(device, &described, model);
  free(tables);
  info->x = described.x;
  info->y = described.y;
  info->z = described.z;
  info->frequencies = described.frequencies;
  return status;
}
