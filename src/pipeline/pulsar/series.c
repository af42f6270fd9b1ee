#include "pipeline/pulsar/series.h"

#include "core/arguments.h"
#include "formats/feeds.h"

#include <ryle/output.h>

#include <math.h>

psrfits_config label_series(const series_format *format, int64_t dm, int64_t receiver) {
  psrfits_config label = {.source = format->source,
                          .telescope = format->telescope,
                          .feeds = format->feeds,
                          .site = format->site,
                          .start = format->start,
                          .detection = format->detection,
                          .products = format->products,
                          .channels = format->channels,
                          .frequencies = format->frequencies,
                          .channel_width = format->channel_width,
                          .sample_seconds = format->sample_seconds,
                          .dm = format->dms[dm],
                          .coherent = format->coherent,
                          .aligned = format->aligned};
  const ryle_beams *beams = format->beams;
  if (beams && beams->names && !(label.source && *label.source && beams->count == 1))
    label.source = beams->names[receiver];
  if (beams)
    label.direction = format->beam_directions[receiver];
  else if (format->direction)
    label.direction = *format->direction;
  return label;
}

ryle_status take_labels(series_format *format, const ryle_dedispersion_config *config) {
  if (config->source) format->source = config->source;
  if (config->telescope) format->telescope = config->telescope;
  if (config->direction) format->direction = config->direction;
  if (config->feeds) format->feeds = config->feeds;
  if (!format->feeds) format->feeds = "xy";
  return check_feeds(format->feeds, 0);
}

double delay_after_highest(const series_format *format, double hertz) {
  double highest = fmax(format->frequencies[0], format->frequencies[format->channels - 1]);
  if (format->dms[0] == 0 || hertz == highest) return 0;
  return RYLE_DISPERSION * format->dms[0] * (pow(hertz, -2) - pow(highest, -2));
}

void describe_series(const series_format *format, ryle_pulsar_result *result) {
  result->products = format->products;
  result->channels = format->channels;
  result->start = format->start;
  result->sample_seconds = format->sample_seconds;
  result->first_frequency = format->frequencies[0];
  result->last_frequency = format->frequencies[format->channels - 1];
}

ryle_status choose_paths(const ryle_job *job, const char *const **paths, int64_t count) {
  bool listed = *paths;
  if (!listed) *paths = &job->path;
  TRY(check_given(listed ? "paths[0]" : "job.path", (*paths)[0]));
  if (ryle_path_has_extension((*paths)[0], ".npy")) return RYLE_OK;
  if (!listed && count > 1)
    return FAIL(RYLE_INVALID, "%" PRId64 " files need a path each, or one that ends in .npy",
                count);
  for (int64_t i = 0; i < count; i++) TRY(check_given("a path", (*paths)[i]));
  return RYLE_OK;
}
