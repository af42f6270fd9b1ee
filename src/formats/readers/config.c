#include "formats/readers/config.h"

#include "formats/readers/source.h"

#include <math.h>

static ryle_status check_real(const char *name, double value, double least, double most) {
  if (value >= least && value <= most) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s is %g; it must be from %g to %g", name, value, least, most);
}

static ryle_status check_given_facts(const ryle_reader_config *config) {
  uint32_t given = config->given;
  TRY(check_range("given", given, 0, 2 * RYLE_FACT_START - 1));
  if (given & RYLE_FACT_RATE) TRY(check_real("rate", config->rate, LEAST_RATE, MOST_RATE));
  if (given & RYLE_FACT_FREQUENCY) TRY(check_real("frequency", config->frequency, -1e18, 1e18));
  if (given & RYLE_FACT_CHANNEL_SPACING)
    TRY(check_real("the channel width", fabs(config->channel_spacing), LEAST_RATE, MOST_RATE));
  if (given & RYLE_FACT_SIDEBAND) TRY(check_range("sideband", config->sideband, 0, 1));
  int64_t day;
  double seconds;
  return given & RYLE_FACT_START ? ryle_time_to_mjd(config->start, &day, &seconds) : RYLE_OK;
}

static ryle_status check_axes(const ryle_layout *axes) {
  TRY(check_range("the number of axes", axes->rank, 1, RYLE_MAX_RANK));
  for (int i = 0; i < axes->rank; i++) {
    TRY(check_range("an axis", axes->dimensions[i].axis, 0, RYLE_PART));
    TRY(check_range("the length of an axis", axes->dimensions[i].length, 0, ENDLESS));
    TRY(check_range("the stride of an axis", axes->dimensions[i].stride, 0, 0));
  }
  return RYLE_OK;
}

/* Two sources cannot share a pipe, and a pattern such as "x.*" names one SigMF recording twice. */
static ryle_status check_paths(const char *const *paths, int64_t count) {
  int pipes = 0;
  for (int64_t i = 0; i < count; i++) {
    TRY(check_given("a path", paths[i]));
    pipes += !strcmp(paths[i], "-");
    if (pipes > 1) return FAIL(RYLE_INVALID, "standard input can be read only once");
    if (i && ryle_path_has_extension(paths[i], ".sigmf-meta") &&
        ryle_path_has_extension(paths[i - 1], ".sigmf-data") &&
        !strncmp(paths[i], paths[i - 1], strlen(paths[i]) - strlen("meta")))
      return FAIL(RYLE_INVALID, "%s and %s are one recording; name only one of them", paths[i - 1],
                  paths[i]);
  }
  return RYLE_OK;
}

ryle_status selected_times(const ryle_reader_config *config, double rate, ryle_time start,
                           int64_t *first, int64_t *times) {
  if ((config->skip || config->duration) && !rate)
    return FAIL(RYLE_INVALID, "a selection in seconds needs the rate; `rate` supplies it");
  bool waits = ryle_time_is_known(config->wait_until);
  if (waits && !(rate > 0 && ryle_time_is_known(start)))
    return FAIL(RYLE_INVALID,
                "`wait_until` needs the input's rate and start, which it does not tell");
  double wait = waits ? fmax(ryle_time_difference(config->wait_until, start), 0) : 0;
  if ((wait + config->skip + config->duration) * rate > 0x1p59)
    return FAIL(RYLE_INVALID, "the selection ends after more than 2^59 samples");
  *first = config->skip ? llround(config->skip * rate) : config->first_time;
  if (waits) *first = (int64_t)ceil(wait * rate - 1e-3);
  *times = config->duration ? max64(1, llround(config->duration * rate)) : config->times;
  return RYLE_OK;
}

ryle_status check_reader_paths(const ryle_reader_config *config) {
  TRY(check_given("paths", config->paths));
  TRY(check_range("path_count", config->path_count, 1, INT32_MAX));
  TRY(check_range("side_by_side", config->side_by_side, 1, RYLE_READER_MAX_RECEIVERS));
  if (config->path_count % config->side_by_side)
    return FAIL(RYLE_INVALID, "%" PRId64 " files do not make %" PRId64 " runs of equal count",
                config->path_count, config->side_by_side);
  TRY(check_paths(config->paths, config->path_count));
  for (int64_t i = 0; config->team && i < config->path_count; i++)
    if (!strcmp(config->paths[i], "-"))
      return FAIL(RYLE_INVALID, "several ranks cannot share the standard input");
  return RYLE_OK;
}

static ryle_type type_of_name(const char *path) {
  static const struct {
    const char *extension;
    ryle_type type;
  } names[] = {{".cu8", RYLE_CU8},   {".cs8", RYLE_CI8},   {".sc8", RYLE_CI8},
               {".cs16", RYLE_CI16}, {".sc16", RYLE_CI16}, {".cf32", RYLE_CF32},
               {".fc32", RYLE_CF32}, {".cfile", RYLE_CF32}};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (ryle_path_has_extension(path, names[i].extension)) return names[i].type;
  return RYLE_TYPE_DEFAULT;
}

ryle_type type_if_raw(const ryle_reader_config *config) {
  if (config->type) return config->type;
  ryle_type type = type_of_name(config->paths[0]);
  for (int64_t i = 1; type && i < config->path_count; i++)
    if (type_of_name(config->paths[i]) != type) return RYLE_TYPE_DEFAULT;
  return type;
}

ryle_status check_reader_config(const ryle_reader_config *config) {
  if (config->axes) TRY(check_axes(config->axes));
  TRY(check_range("offset", config->offset, 0, ENDLESS));
  TRY(check_range("frame_header", config->frame_header, 0, RYLE_READER_MAX_HEADER_BYTES));
  TRY(check_range("frame_payload", config->frame_payload, config->frame_header > 0,
                  INT64_C(1) << 40));
  TRY(check_range("threads", config->threads, RYLE_RECEIVER, RYLE_CHANNEL));
  TRY(check_range("near_mjd", config->near_mjd, 0, 3000000));
  TRY(check_range("first_receiver", config->first_receiver, 0, MOST_TIMES));
  TRY(check_range("receivers", config->receivers, 0, MOST_TIMES));
  TRY(check_range("first_channel", config->first_channel, 0, MOST_TIMES));
  TRY(check_range("channels", config->channels, 0, MOST_TIMES));
  TRY(check_range("first_time", config->first_time, 0, MOST_TIMES));
  TRY(check_range("times", config->times, 0, MOST_TIMES));
  TRY(check_real("skip", config->skip, 0, 1e12));
  TRY(check_real("duration", config->duration, 0, 1e12));
  if ((config->skip && config->first_time) || (config->duration && config->times))
    return FAIL(RYLE_INVALID, "time is selected both in samples and in seconds");
  if (ryle_time_is_known(config->wait_until) && (config->skip || config->first_time))
    return FAIL(RYLE_INVALID, "give `wait_until` or `skip`, not both");
  TRY(check_range("time_grid", config->time_grid, RYLE_GRID_DEFAULT, RYLE_GRID_ABSOLUTE));
  return check_given_facts(config);
}
