/* The rows of fold-mode PSRFITS. Each profile has its own scale and offset. */
#include "formats/pulsar/psrfits.h"

#ifdef RYLE_HAVE_CFITSIO
#include "core/error.h"
#include "formats/pulsar/psrfits_file.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CODE = 32000 };

ryle_status psrfits_prepare_fold(psrfits *file) {
  const psrfits_config *config = &file->config;
  file->values = calloc((size_t)config->bins, sizeof *file->values);
  file->codes =
      calloc((size_t)(config->products * config->channels * config->bins), sizeof(int16_t));
  if (!file->values || !file->codes) return OUT_OF_MEMORY();
  return rotation_create(config->bins, &file->rotation);
}

/* Writes the profile less its mean, which empty bins get, and returns that. */
static float centre_profile(const float *profile, int64_t bins, float *centred) {
  double sum = 0, count = 0;
  for (int64_t bin = 0; bin < bins; bin++) {
    sum += isfinite(profile[bin]) ? profile[bin] : 0;
    count += isfinite(profile[bin]) != 0;
  }
  float mean = count > 0 ? (float)(sum / count) : 0;
  for (int64_t bin = 0; bin < bins; bin++)
    centred[bin] = isfinite(profile[bin]) ? profile[bin] - mean : 0;
  return mean;
}

static void encode_profile(psrfits *file, int64_t series, float mean) {
  int64_t bins = file->config.bins;
  float reach = 0;
  for (int64_t bin = 0; bin < bins; bin++)
    reach = fabsf(file->values[bin]) > reach ? fabsf(file->values[bin]) : reach;
  float scale = isnormal(reach / MOST_CODE) ? reach / MOST_CODE : 1;
  file->offsets[series] = mean;
  file->scales[series] = scale;
  for (int64_t bin = 0; bin < bins; bin++)
    ((int16_t *)file->codes)[series * bins + bin] = (int16_t)lrintf(file->values[bin] / scale);
}

ryle_status psrfits_write_profiles(psrfits *file, const psrfits_profiles *row) {
  const psrfits_config *config = &file->config;
  for (int64_t channel = 0; channel < config->channels; channel++) {
    bool turned = row->lateness && row->lateness[channel] != 0;
    if (turned) rotation_set(file->rotation, row->lateness[channel]);
    for (int64_t product = 0; product < config->products; product++) {
      int64_t series = product * config->channels + channel;
      float mean =
          centre_profile(row->profiles + series * config->bins, config->bins, file->values);
      if (turned) rotation_apply(file->rotation, file->values);
      encode_profile(file, series, mean);
    }
  }
  TRY(psrfits_add_row(file, row->seconds, row->offset, row->weights, TSHORT, config->bins));
  if (file->rows == 1) file->first_seconds = row->offset - row->seconds / 2;
  file->seconds = fmax(file->seconds, row->offset + row->seconds / 2);
  fits_write_col_dbl(file->fits, PERIOD, file->rows, 1, 1, (double *)&row->period, &file->status);
  return psrfits_outcome(file);
}
#endif
