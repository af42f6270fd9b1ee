/* The public writer of UVH5: from the sums of any correlator to the rows of uvh5_output.h. */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/uvh5_output.h"

#include <ryle/uvh5.h>

#include <stdlib.h>

struct ryle_uvh5 {
  uvh5_output *output;
  ryle_correlator_config correlator; /* with its defaults filled in */
  int64_t per_channel;               /* sums */
  bool conjugated;                   /* the sums are of conj(x[lo]) x[hi] on the sky */
  ryle_antennas antennas;            /* only the count and the positions outlive `create` */
  double *positions;
  ryle_direction phase_centre;
  ryle_uvh5_integration latest;
};

static int64_t index_of(const ryle_correlator_config *config, int64_t lo, int64_t hi, int64_t p,
                        int64_t q) {
  int64_t pols = config->polarizations, baseline = hi * (hi + 1) / 2 + lo;
  if (config->products == RYLE_MATRIX)
    return (lo * pols + p) * config->receivers * pols + hi * pols + q;
  if (config->products == RYLE_PARALLEL) return baseline * pols + p;
  return baseline * pols * pols +
         (config->conjugation == RYLE_CONJUGATE_LO ? q * pols + p : p * pols + q);
}

static void fill_row(void *context, int64_t lo, int64_t hi, uvh5_row row) {
  const ryle_uvh5 *file = context;
  const ryle_correlator_config *config = &file->correlator;
  const ryle_uvh5_integration *given = &file->latest;
  int64_t pols = config->polarizations;
  for (int64_t channel = 0; channel < config->channels; channel++) {
    int64_t first = channel * file->per_channel;
    int64_t first_count = channel / config->flag_channels * file->per_channel;
    baseline_sums baseline;
    for (int64_t p = 0, product = 0; p < pols; p++)
      for (int64_t q = 0; q < pols; q++, product++) {
        int64_t index = index_of(config, lo, hi, p, q);
        double complex sum = load_sum(given->visibilities, config->sum_type, first + index);
        baseline.sums[product] = lo == hi && p == q ? creal(sum)
                                 : file->conjugated ? conj(sum)
                                                    : sum;
        baseline.counts[product] =
            given->counts ? given->counts[first_count + index] : given->times;
      }
    uvh5_put_channel(&row, &baseline, (double)given->times);
  }
}

static ryle_status complete_sum_type(ryle_correlator_config *config) {
  ryle_format format = {config->type, config->encoding, config->order};
  ryle_type type = config->sum_type;
  if (type == RYLE_CI32 || type == RYLE_CI64 || type == RYLE_CF32 || type == RYLE_CF64)
    return RYLE_OK;
  if (type)
    return FAIL(RYLE_INVALID, "sum_type is %s; it must be ci32, ci64, cf32 or cf64",
                type_text(type));
  TRY(ryle_format_resolve(&format));
  config->sum_type = ryle_format_is_integer(format) ? RYLE_CI32 : RYLE_CF32;
  return RYLE_OK;
}

static ryle_status take_correlator(ryle_uvh5 *file, const ryle_uvh5_config *config) {
  ryle_correlator_config *ours = &file->correlator;
  TRY(take_struct("correlator", config->correlator, ours, sizeof *ours));
  ours->polarizations += !ours->polarizations;
  ours->channels += !ours->channels;
  ours->flag_channels += !ours->flag_channels;
  TRY(check_range("receivers", ours->receivers, 1, RYLE_MAX_RECEIVERS));
  TRY(check_range("polarizations", ours->polarizations, 1, 2));
  TRY(check_range("channels", ours->channels, 1, INT32_MAX));
  TRY(check_range("flag_channels", ours->flag_channels, 1, INT32_MAX));
  TRY(check_range("products", ours->products, RYLE_TRIANGLE, RYLE_PARALLEL));
  TRY(check_range("conjugation", ours->conjugation, RYLE_CONJUGATE_HI, RYLE_CONJUGATE_LO));
  TRY(check_range("sideband", config->sideband, RYLE_UPPER_SIDEBAND, RYLE_LOWER_SIDEBAND));
  int64_t last = ours->receivers - 1, last_pol = ours->polarizations - 1;
  file->per_channel = index_of(ours, last, last, last_pol, last_pol) + 1;
  file->conjugated =
      (ours->conjugation == RYLE_CONJUGATE_LO) != (config->sideband == RYLE_LOWER_SIDEBAND);
  return complete_sum_type(ours);
}

/* Tables of gains tell antennas apart by their names alone. */
static ryle_status check_names(const ryle_antennas *antennas) {
  const char *const *names = antennas->names;
  TRY(check_given("antennas.names", names));
  for (int64_t i = 0; i < antennas->count; i++) {
    if (!names[i] || !*names[i]) return FAIL(RYLE_INVALID, "antenna %" PRId64 " has no name", i);
    for (int64_t earlier = 0; earlier < i; earlier++)
      if (!strcmp(names[i], names[earlier]))
        return FAIL(RYLE_INVALID, "two antennas are called \"%s\"", names[i]);
  }
  return RYLE_OK;
}

static ryle_status take_antennas(ryle_uvh5 *file, const ryle_antennas *given) {
  ryle_antennas *antennas = &file->antennas;
  TRY(take_struct("antennas", given, antennas, sizeof *antennas));
  if (antennas->count != file->correlator.receivers)
    return FAIL(RYLE_INVALID, "there are %" PRId64 " antennas for %" PRId64 " receivers",
                antennas->count, file->correlator.receivers);
  TRY(check_given("antennas.site", antennas->site));
  TRY(check_names(antennas));
  TRY(check_given("antennas.positions", antennas->positions));
  file->positions = calloc((size_t)antennas->count, sizeof(double[3]));
  if (!file->positions) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < 3 * antennas->count; i++) {
    TRY(check_finite("an antenna's position", antennas->positions[i]));
    file->positions[i] = antennas->positions[i];
  }
  antennas->positions = file->positions;
  return RYLE_OK;
}

static ryle_status take_band(const ryle_uvh5_config *config, uvh5_header *header) {
  const double *frequencies = header->frequencies = config->frequencies;
  TRY(check_given("frequencies", frequencies));
  for (int64_t i = 0; i < header->channels; i++) TRY(check_finite("a frequency", frequencies[i]));
  header->channel_width = config->channel_width == 0 && header->channels > 1
                              ? fabs(frequencies[1] - frequencies[0])
                              : config->channel_width;
  return check_positive("channel_width", header->channel_width);
}

static ryle_status prepare(ryle_uvh5 *file, const char *path, const ryle_uvh5_config *config) {
  TRY(take_correlator(file, config));
  TRY(take_antennas(file, config->antennas));
  if (config->phase_centre) file->phase_centre = *config->phase_centre;
  uvh5_header header = {
      .telescope = config->telescope,
      .source = config->source,
      .history = config->history,
      .antennas = &file->antennas,
      .observer = {sizeof header.observer, *file->antennas.site, config->ut1_utc, config->polar_x,
                   config->polar_y},
      .phase_centre = config->phase_centre ? &file->phase_centre : NULL,
      .channels = file->correlator.channels,
      .polarizations = file->correlator.polarizations,
      .feeds = config->feeds,
      .parallel_only = file->correlator.products == RYLE_PARALLEL,
  };
  TRY(take_band(config, &header));
  uvh5_warn_of_shared_places(header.antennas);
  return uvh5_output_create(path, config->replace, &header, &file->output);
}

ryle_status ryle_uvh5_create(const char *path, const ryle_uvh5_config *config, ryle_uvh5 **file) {
  TRY(check_given("file", file));
  *file = NULL;
  TRY(check_given("path", path));
  ryle_uvh5_config ours;
  TRY(take_struct("config", config, &ours, sizeof ours));
  ryle_uvh5 *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  ryle_status status = prepare(made, path, &ours);
  if (status) return ryle_uvh5_close(made, status);
  *file = made;
  return RYLE_OK;
}

ryle_status ryle_uvh5_write(ryle_uvh5 *file, const ryle_uvh5_integration *integration) {
  TRY(check_given("file", file));
  ryle_uvh5_integration ours;
  TRY(take_struct("integration", integration, &ours, sizeof ours));
  TRY(check_given("visibilities", ours.visibilities));
  TRY(check_range("times", ours.times, 1, INT64_MAX));
  TRY(check_positive("seconds", ours.seconds));
  if (!ryle_time_is_known(ours.time)) return FAIL(RYLE_INVALID, "time is not set");
  ryle_uvh5_integration before = file->latest;
  if (before.times && ryle_time_difference(ours.time, before.time) <= 0)
    return FAIL(RYLE_INVALID, "time is %g s after that of the integration before; it must be later",
                ryle_time_difference(ours.time, before.time));
  file->latest = ours;
  ryle_status status =
      uvh5_write_integration(file->output, ours.time, ours.seconds, fill_row, file);
  if (status) file->latest = before;
  return status;
}

ryle_status ryle_uvh5_flush(ryle_uvh5 *file) {
  TRY(check_given("file", file));
  return uvh5_output_flush(file->output);
}

ryle_status ryle_uvh5_close(ryle_uvh5 *file, ryle_status status) {
  if (!file) return status;
  if (status == RYLE_OK && !file->latest.times)
    status = FAIL(RYLE_INVALID, "no integration was written, and a UVH5 file needs one");
  status = uvh5_output_close(file->output, status);
  free(file->positions);
  free(file);
  return status;
}
