#include "pipeline/pulsar/archives.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

static ryle_status create_archive(archives *files, int64_t receiver, const char *path,
                                  bool replace) {
  static const char *const extensions[] = {".fits", ".ar", ".rf"};
  bool known = false;
  for (int i = 0; i < COUNT_OF(extensions); i++)
    known |= ryle_path_has_extension(path, extensions[i]);
  if (!known)
    return FAIL(RYLE_INVALID, "the name %s tells no format; end it in .fits, .ar, .rf or .npy",
                path);
  if (!ryle_time_is_known(files->spin->format->start))
    return FAIL(RYLE_INVALID, "%s needs the time of the input's start; .npy does not", path);
  psrfits_config label = label_series(files->spin->format, 0, receiver);
  label.path = path;
  label.replace = replace;
  label.aligned = true;
  label.bins = files->bins;
  label.sample_seconds = files->spin->period / (double)files->bins;
  label.polyco = files->spin->polyco;
  if (label.polyco && !(label.source && *label.source)) label.source = label.polyco->pulsar;
  return psrfits_create(&label, &files->each[receiver]);
}

ryle_status archives_create(archives *files, const spin_model *spin, int64_t bins,
                            const char *const *paths, bool replace) {
  const series_format *format = spin->format;
  *files = (archives){.spin = spin, .bins = bins};
  if (!paths) return RYLE_OK;
  int64_t shape[] = {format->receivers, format->products, format->channels, bins};
  files->profiles = calloc((size_t)(shape[0] * shape[1] * shape[2]), (size_t)bins * sizeof(float));
  files->weights = calloc((size_t)format->channels, sizeof *files->weights);
  if (!files->profiles || !files->weights) return OUT_OF_MEMORY();
  if (ryle_path_has_extension(paths[0], ".npy"))
    return ryle_npy_create(paths[0], replace, RYLE_F32, COUNT_OF(shape), shape, &files->npy);
  files->each = calloc((size_t)format->receivers, sizeof(psrfits *));
  if (!files->each) return OUT_OF_MEMORY();
  for (int64_t receiver = 0; receiver < format->receivers; receiver++)
    TRY(create_archive(files, receiver, paths[receiver], replace));
  return RYLE_OK;
}

static void take_means(archives *files, const subintegration *folded) {
  const series_format *format = files->spin->format;
  int64_t plane = format->channels * files->bins;
  for (int64_t row = 0; row < format->receivers * format->products; row++) {
    const int64_t *counts = folded->counts + row / format->products * plane;
    for (int64_t i = 0; i < plane; i++)
      files->profiles[row * plane + i] =
          counts[i] ? (float)(folded->level * folded->sums[row * plane + i] / (double)counts[i])
                    : NAN;
  }
}

/* A channel's weight is its seconds of data. Returns the most of any. */
static double weigh_channels(archives *files, const int64_t *counts) {
  const series_format *format = files->spin->format;
  double most = 0;
  for (int64_t channel = 0; channel < format->channels; channel++) {
    int64_t count = 0;
    for (int64_t bin = 0; bin < files->bins; bin++) count += counts[channel * files->bins + bin];
    files->weights[channel] = (float)((double)count * format->sample_seconds);
    most = fmax(most, (double)count * format->sample_seconds);
  }
  return most;
}

ryle_status archives_write(archives *files, const subintegration *folded) {
  const series_format *format = files->spin->format;
  files->count++;
  if (!files->profiles) return RYLE_OK;
  take_means(files, folded);
  if (files->npy) return ryle_npy_append(files->npy, files->profiles, 1);
  psrfits_profiles row = {.weights = files->weights};
  double turns, sample = folded->middle;
  TRY(spin_at(files->spin, sample, &turns, &row.period));
  TRY(spin_find(files->spin, floor(turns + 0.25), &sample, &row.period));
  /* PSRFITS refers aligned channels to the band's centre. */
  double centre = (format->frequencies[0] + format->frequencies[format->channels - 1]) / 2;
  row.offset = (sample + 0.5) * format->sample_seconds + delay_after_highest(format, centre);
  int64_t plane = format->channels * files->bins;
  for (int64_t receiver = 0; receiver < format->receivers; receiver++) {
    row.seconds = weigh_channels(files, folded->counts + receiver * plane);
    row.profiles = files->profiles + receiver * format->products * plane;
    TRY(psrfits_write_profiles(files->each[receiver], &row));
  }
  return RYLE_OK;
}

ryle_status archives_close(archives *files, ryle_status status) {
  for (int64_t receiver = 0; files->each && receiver < files->spin->format->receivers; receiver++)
    status = psrfits_close(files->each[receiver], status);
  free(files->each);
  free(files->profiles);
  free(files->weights);
  return ryle_npy_close(files->npy, status);
}
