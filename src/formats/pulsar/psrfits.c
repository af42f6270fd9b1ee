/* A PSRFITS file and its rows. Each row has its own scale and offset for each channel and product,
 * which are chosen so that nothing saturates. */
#include "formats/pulsar/psrfits.h"

#include "core/error.h"

#ifdef RYLE_HAVE_CFITSIO
#include "core/integers.h"
#include "formats/pulsar/psrfits_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_ROW_TIMES = 1024, LEAST_ROW_TIMES = 64, MOST_ROW_VALUES = 1 << 24 };

/* As in filterbanks: power has a long tail on the high side, and pulses lie there too. */
static const double POWER_MEAN = 64, POLARISED_MEAN = 128, DEVIATION = 16;

static ryle_status outcome(const psrfits *file) {
  if (!file->status) return RYLE_OK;
  char reason[FLEN_STATUS];
  fits_get_errstatus(file->status, reason);
  return FAIL(RYLE_IO_FAILED, "cannot write %s: %s", file->config.path, reason);
}

static ryle_status allocate(psrfits *file) {
  const psrfits_config *config = &file->config;
  size_t channels = (size_t)config->channels, series = (size_t)config->products * channels;
  file->row_times = USUAL_ROW_TIMES;
  while (file->row_times > LEAST_ROW_TIMES && (size_t)file->row_times * series > MOST_ROW_VALUES)
    file->row_times /= 2;
  size_t values = series * (size_t)(config->bins ? config->bins : file->row_times);
  file->values = calloc(config->bins ? 1 : values, sizeof *file->values);
  file->codes = calloc(values, sizeof(float));
  file->weights = calloc(channels, sizeof *file->weights);
  file->offsets = calloc(series, sizeof *file->offsets);
  file->scales = calloc(series, sizeof *file->scales);
  file->megahertz = calloc(channels, sizeof *file->megahertz);
  if (!file->values || !file->codes || !file->weights || !file->offsets || !file->scales ||
      !file->megahertz)
    return OUT_OF_MEMORY();
  for (size_t k = 0; k < channels; k++) file->megahertz[k] = config->frequencies[k] / 1e6;
  return RYLE_OK;
}

ryle_status psrfits_create(const psrfits_config *config, psrfits **made) {
  psrfits *file = *made = calloc(1, sizeof *file);
  if (!file) return OUT_OF_MEMORY();
  file->config = *config;
  TRY(allocate(file));
  TRY(ryle_output_create(config->path, config->replace, &file->output));
  const char *draft = ryle_output_temporary_path(file->output);
  if (!strcmp(draft, config->path))
    return FAIL(RYLE_INVALID, "%s is no regular file, which PSRFITS needs", config->path);
  unlink(draft); /* cfitsio only makes new files */
  fits_create_diskfile(&file->fits, draft, &file->status);
  TRY(outcome(file));
  TRY(psrfits_begin(file));
  return outcome(file);
}

static ryle_status write_row(psrfits *file, double seconds, double offset, const float *weights,
                             int type, int64_t length) {
  int64_t channels = file->config.channels, series = file->config.products * channels;
  int64_t row = ++file->rows;
  double numbers[] = {[TSUBINT] = seconds,
                      [OFFS_SUB] = offset,
                      [RA_SUB] = file->config.direction.ra * 180 / M_PI,
                      [DEC_SUB] = file->config.direction.dec * 180 / M_PI};
  for (int column = TSUBINT; column <= DEC_SUB; column++)
    fits_write_col_dbl(file->fits, column, row, 1, 1, &numbers[column], &file->status);
  fits_write_col_dbl(file->fits, DAT_FREQ, row, 1, channels, file->megahertz, &file->status);
  fits_write_col_flt(file->fits, DAT_WTS, row, 1, channels, (float *)weights, &file->status);
  fits_write_col_flt(file->fits, DAT_OFFS, row, 1, series, file->offsets, &file->status);
  fits_write_col_flt(file->fits, DAT_SCL, row, 1, series, file->scales, &file->status);
  fits_write_col(file->fits, type, DATA, row, 1, series * length, file->codes, &file->status);
  return outcome(file);
}

typedef struct {
  double count, mean, deviation, least, most;
} statistics;

static bool is_present(const float *values, const float *powers, int64_t i) {
  return isfinite(values[i]) && (!powers || powers[i] != 0);
}

/* Of the finite values, less those whose power, if that is given, is 0. */
static statistics measure(const float *values, const float *powers, int64_t count) {
  statistics found = {.least = INFINITY, .most = -INFINITY};
  double sum = 0, squares = 0;
  for (int64_t i = 0; i < count; i++) {
    if (!is_present(values, powers, i)) continue;
    double value = values[i];
    found.count++;
    sum += value;
    squares += value * value;
    found.least = value < found.least ? value : found.least;
    found.most = value > found.most ? value : found.most;
  }
  if (found.count == 0) return (statistics){0};
  found.mean = sum / found.count;
  found.deviation = sqrt(fmax(squares / found.count - found.mean * found.mean, 0));
  return found;
}

/* Missing samples, and those that fill the last row, become the mean. */
static void encode_samples(psrfits *file, int64_t series) {
  const psrfits_config *config = &file->config;
  int64_t channel = series % config->channels, count = config->products * config->channels;
  const float *values = file->values + series * file->row_times;
  const float *powers = file->values + channel * file->row_times;
  statistics found = measure(values, powers, file->held);
  bool is_power = series / config->channels < (config->detection == RYLE_COHERENCY ? 2 : 1);
  double level = is_power ? POWER_MEAN : POLARISED_MEAN;
  double scale = fmax(found.deviation / DEVIATION, fmax((found.most - found.mean) / (255 - level),
                                                        (found.mean - found.least) / level));
  if (scale == 0 || config->bits == 32) scale = 1;
  file->scales[series] = (float)scale;
  file->offsets[series] = config->bits == 32 ? 0 : (float)(found.mean - level * scale);
  if (series == channel) file->weights[channel] = (float)(found.count / (double)file->held);
  for (int64_t t = 0; t < file->row_times; t++) {
    double value = t < file->held && is_present(values, powers, t) ? values[t] : found.mean;
    if (config->bits == 32)
      ((float *)file->codes)[t * count + series] = (float)value;
    else
      ((uint8_t *)file->codes)[t * count + series] =
          (uint8_t)((value - found.mean) / scale + level + 0.5);
  }
}

static ryle_status write_held(psrfits *file) {
  const psrfits_config *config = &file->config;
  for (int64_t series = 0; series < config->products * config->channels; series++)
    encode_samples(file, series);
  double seconds = (double)file->row_times * config->sample_seconds;
  file->times += file->held;
  file->seconds = (double)file->times * config->sample_seconds;
  file->held = 0;
  return write_row(file, seconds, ((double)file->rows + 0.5) * seconds, file->weights,
                   config->bits == 32 ? TFLOAT : TBYTE, file->row_times);
}

ryle_status psrfits_write_samples(psrfits *file, const float *values, int64_t times,
                                  int64_t stride) {
  for (int64_t done = 0, count; done < times; done += count) {
    count = min64(times - done, file->row_times - file->held);
    for (int64_t series = 0; series < file->config.products * file->config.channels; series++)
      memcpy(file->values + series * file->row_times + file->held, values + series * stride + done,
             (size_t)count * sizeof *values);
    file->held += count;
    if (file->held == file->row_times) TRY(write_held(file));
  }
  return RYLE_OK;
}

ryle_status psrfits_write_profiles(psrfits *file, const psrfits_profiles *row) {
  enum { MOST_CODE = 32000 }; /* with room for the rounding of the offset */
  int64_t bins = file->config.bins;
  for (int64_t series = 0; series < file->config.products * file->config.channels; series++) {
    const float *values = row->profiles + series * bins;
    statistics found = measure(values, NULL, bins);
    float offset = file->offsets[series] = (float)((found.least + found.most) / 2);
    double reach = fmax(found.most - offset, offset - found.least);
    float scale = (float)(reach / MOST_CODE);
    file->scales[series] = scale = isnormal(scale) ? scale : 1;
    for (int64_t bin = 0; bin < bins; bin++)
      ((int16_t *)file->codes)[series * bins + bin] =
          (int16_t)lrint(((isfinite(values[bin]) ? values[bin] : found.mean) - offset) / scale);
  }
  file->seconds = fmax(file->seconds, row->offset + row->seconds / 2);
  TRY(write_row(file, row->seconds, row->offset, row->weights, TSHORT, bins));
  fits_write_col_dbl(file->fits, PERIOD, file->rows, 1, 1, (double *)&row->period, &file->status);
  return outcome(file);
}

ryle_status psrfits_close(psrfits *file, ryle_status status) {
  if (!file) return status;
  if (!status && file->held) status = write_held(file);
  if (!status) psrfits_end(file);
  if (file->fits) fits_close_file(file->fits, &file->status);
  status = ryle_output_close(file->output, status ? status : outcome(file));
  void *owned[] = {file->values, file->codes,     file->weights, file->offsets,
                   file->scales, file->megahertz, file};
  for (int i = 0; i < COUNT_OF(owned); i++) free(owned[i]);
  return status;
}

#else

ryle_status psrfits_create(const psrfits_config *config, psrfits **file) {
  *file = NULL;
  return FAIL(RYLE_UNSUPPORTED,
              "this build cannot write PSRFITS; install libcfitsio-dev and build again");
}

ryle_status psrfits_write_samples(psrfits *file, const float *values, int64_t times,
                                  int64_t stride) {
  return RYLE_UNSUPPORTED;
}

ryle_status psrfits_write_profiles(psrfits *file, const psrfits_profiles *row) {
  return RYLE_UNSUPPORTED;
}

ryle_status psrfits_close(psrfits *file, ryle_status status) { return status; }

#endif
