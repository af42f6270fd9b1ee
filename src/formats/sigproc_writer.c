/* Writes sigproc filterbank files: a header, and then [time][parameter][falling frequency]. */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/sigproc_header.h"

#include <math.h>
#include <stdlib.h>

/* Values are held back in batches, the first of which gives the levels of 8-bit files. */
enum { BATCH_VALUES = 1 << 18, LEAST_BATCH_TIMES = 64, MOST_CHANNELS = 1 << 24 };

/* Power has a long tail on the high side, and pulses lie there too. */
static const float POWER_MEAN = 64, POLARISED_MEAN = 128, DEVIATION = 16;

typedef struct {
  int64_t source; /* the caller's index of the channel */
  float factor;   /* 0 until it has been measured */
  float means[4];
} file_channel;

struct ryle_sigproc {
  ryle_output *output;
  int64_t parameters, channel_count, batch_times, held;
  file_channel *channels;
  float *batch;
  uint8_t *bytes; /* NULL for 32 bits */
  int64_t written, saturated;
};

static ryle_status complete_config(ryle_sigproc_config *config) {
  if (!config->bits) config->bits = 32;
  if (!config->parameters) config->parameters = 1;
  if (config->bits != 8 && config->bits != 32)
    return FAIL(RYLE_INVALID, "bits is %" PRId64 "; a filterbank has 8 or 32", config->bits);
  if (config->parameters != 1 && config->parameters != 4)
    return FAIL(RYLE_INVALID, "parameters is %" PRId64 "; it must be 1 or 4", config->parameters);
  TRY(check_range("channels", config->channels, 1, MOST_CHANNELS));
  TRY(check_given("frequencies", config->frequencies));
  TRY(check_range("beams", config->beams, 0, INT32_MAX));
  TRY(check_range("beam", config->beam, 0, max64(config->beams - 1, 0)));
  if (!(config->sample_seconds > 0 && isfinite(config->sample_seconds)))
    return FAIL(RYLE_INVALID, "sample_seconds is %g; it must be above 0", config->sample_seconds);
  if (ryle_time_is_known(config->start)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "start is not given; a filterbank needs it");
}

static ryle_status place_channels(ryle_sigproc *file, const ryle_sigproc_config *config,
                                  double *highest, double *spacing) {
  const double *frequencies = config->frequencies;
  int64_t count = config->channels;
  double lowest = *highest = frequencies[0];
  for (int64_t k = 0; k < count; k++) {
    lowest = fmin(lowest, frequencies[k]);
    *highest = fmax(*highest, frequencies[k]);
    file->channels[k].source = -1;
  }
  *spacing = count > 1 ? (*highest - lowest) / (double)(count - 1) : fabs(config->channel_width);
  if (!(*spacing > 0 && isfinite(*spacing)))
    return FAIL(RYLE_INVALID, "the channels are %g Hz wide; a filterbank needs their width",
                *spacing);
  for (int64_t k = 0; k < count; k++) {
    double steps = (*highest - frequencies[k]) / *spacing;
    if (!(fabs(steps - rint(steps)) < 1e-3) || file->channels[llrint(steps)].source >= 0)
      return FAIL(RYLE_INVALID,
                  "a filterbank's channels must be evenly spaced, but channel %" PRId64
                  " is at %.9g MHz, in a band from %.9g to %.9g MHz",
                  k, frequencies[k] / 1e6, lowest / 1e6, *highest / 1e6);
    file->channels[llrint(steps)].source = k;
  }
  return RYLE_OK;
}

static ryle_status start(ryle_sigproc *file, const char *path, const ryle_sigproc_config *config) {
  int64_t row = config->parameters * config->channels;
  file->parameters = config->parameters;
  file->channel_count = config->channels;
  file->batch_times = max64(BATCH_VALUES / row, LEAST_BATCH_TIMES);
  file->channels = calloc((size_t)config->channels, sizeof *file->channels);
  file->batch = calloc((size_t)(file->batch_times * row), sizeof *file->batch);
  if (config->bits == 8) file->bytes = malloc((size_t)(file->batch_times * row));
  if (!file->channels || !file->batch || (config->bits == 8 && !file->bytes))
    return OUT_OF_MEMORY();
  double highest, spacing;
  TRY(place_channels(file, config, &highest, &spacing));
  TRY(ryle_output_create(path, config->replace, &file->output));
  return write_sigproc_header(file->output, config, highest, spacing);
}

ryle_status ryle_sigproc_create(const char *path, const ryle_sigproc_config *config,
                                ryle_sigproc **file) {
  TRY(check_given("file", file));
  *file = NULL;
  TRY(check_given("path", path));
  ryle_sigproc_config ours;
  TRY(take_struct("config", config, &ours, sizeof ours));
  TRY(complete_config(&ours));
  ryle_sigproc *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  ryle_status status = start(made, path, &ours);
  if (status != RYLE_OK) return ryle_sigproc_close(made, status);
  *file = made;
  return RYLE_OK;
}

static bool is_present(float power) { return power != 0 && isfinite(power); }

/* A channel that is missing or constant in this batch stays unmeasured until a later one. */
static void measure(const ryle_sigproc *file, int64_t k) {
  int64_t row = file->parameters * file->channel_count;
  const float *first = file->batch + k, *end = file->batch + file->held * row;
  double count = 0, sums[4] = {0}, squares = 0;
  for (const float *x = first; x < end; x += row) {
    if (!is_present(*x)) continue;
    count++;
    for (int64_t p = 0; p < file->parameters; p++) sums[p] += x[p * file->channel_count];
  }
  if (count < 2) return;
  for (const float *x = first; x < end; x += row)
    if (is_present(*x)) squares += pow(*x - sums[0] / count, 2);
  if (squares == 0) return;
  file->channels[k].factor = (float)(DEVIATION / sqrt(squares / count));
  for (int p = 0; p < 4; p++) file->channels[k].means[p] = (float)(sums[p] / count);
}

static void quantise(ryle_sigproc *file) {
  int64_t count = file->channel_count;
  for (int64_t k = 0; k < count; k++)
    if (file->channels[k].factor == 0) measure(file, k);
  for (int64_t line = 0; line < file->held * file->parameters; line++) {
    int64_t p = line % file->parameters;
    const float *values = file->batch + line * count, *powers = values - p * count;
    for (int64_t k = 0; k < count; k++) {
      const file_channel *channel = &file->channels[k];
      float level = (p ? POLARISED_MEAN : POWER_MEAN) + 0.5f;
      if (is_present(powers[k])) level += (values[k] - channel->means[p]) * channel->factor;
      file->saturated += level < 0 || level >= 256;
      file->bytes[line * count + k] = level >= 255 ? 255 : level > 0 ? (uint8_t)level : 0;
    }
  }
}

static ryle_status flush(ryle_sigproc *file) {
  int64_t values = file->held * file->parameters * file->channel_count;
  if (file->bytes) quantise(file);
  file->held = 0;
  file->written += values;
  if (file->bytes) return ryle_output_write(file->output, file->bytes, values);
  return ryle_output_write(file->output, file->batch, values * (int64_t)sizeof(float));
}

ryle_status ryle_sigproc_write(ryle_sigproc *file, const float *values, int64_t times,
                               const int64_t *strides) {
  enum { TIMES_TOGETHER = 16 }; /* a cache line, if time is the caller's fastest axis */
  TRY(check_given("file", file));
  TRY(check_range("times", times, 0, INT64_C(1) << 40));
  if (times) TRY(check_given("values", values));
  int64_t count = file->channel_count, row = file->parameters * count;
  const int64_t dense[3] = {row, count, 1};
  if (!strides) strides = dense;
  for (int64_t done = 0, step; done < times; done += step) {
    step = min64(min64(times - done, file->batch_times - file->held), TIMES_TOGETHER);
    for (int64_t p = 0; p < file->parameters; p++)
      for (int64_t k = 0; k < count; k++) {
        const float *from =
            values + done * strides[0] + p * strides[1] + file->channels[k].source * strides[2];
        float *to = file->batch + file->held * row + p * count + k;
        for (int64_t t = 0; t < step; t++) to[t * row] = from[t * strides[0]];
      }
    file->held += step;
    if (file->held == file->batch_times) TRY(flush(file));
  }
  return RYLE_OK;
}

ryle_status ryle_sigproc_close(ryle_sigproc *file, ryle_status status) {
  if (!file) return status;
  status = ryle_output_close(file->output, status == RYLE_OK ? flush(file) : status);
  if (status == RYLE_OK && file->saturated > file->written / 1000)
    ryle_warn("%.2g%% of a filterbank's 8-bit values saturated; 32 bits would keep them",
              100 * (double)file->saturated / (double)file->written);
  free(file->channels);
  free(file->batch);
  free(file->bytes);
  free(file);
  return status;
}
