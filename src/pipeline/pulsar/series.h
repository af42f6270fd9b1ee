/* Dedispersed samples on a device, whether they come from voltages or from sigproc files.
 *
 * A block's samples are [dm][receiver][product][channel][time], and its flags the same without the
 * product. Blocks start at time 0. */
#ifndef RYLE_PIPELINE_PULSAR_SERIES_H
#define RYLE_PIPELINE_PULSAR_SERIES_H

#include "formats/pulsar/psrfits.h"
#include "pipeline/flow.h"

#include <ryle/pulsar.h>

typedef struct {
  lane on;
  int64_t dm_count, receivers, products, channels, times; /* of a buffer */
  int64_t total_times;                                    /* about; 0 if unknown */
  const double *dms;
  ryle_detection detection;
  double level; /* multiplies the latest block's values */
  double *frequencies, channel_width, sample_seconds;
  ryle_time start;   /* of the first sample's span; it may be unknown */
  double lost_times; /* from the middle of the input's first sample to that of the first one here */
  bool coherent, aligned;

  const char *source, *telescope;  /* the pointers may be NULL */
  const ryle_direction *direction; /* for all receivers */
  const ryle_beams *beams;
  ryle_direction *beam_directions; /* [beam], in place of the one above */
  const ryle_site *site;
  const char *feeds;
} series_format;

/* The header of one DM's and receiver's file. */
psrfits_config label_series(const series_format *format, int64_t dm, int64_t receiver);

/* Takes the config's labels in place of those that the input gave the format. */
ryle_status take_labels(series_format *format, const ryle_dedispersion_config *config);

/* The seconds by which the first DM makes a pulse later at `hertz` than at the highest channel. */
double delay_after_highest(const series_format *format, double hertz);

void describe_series(const series_format *format, ryle_pulsar_result *result);

/* Gives the path of each of `count` files: `paths`, or the job's one. */
ryle_status choose_paths(const ryle_job *job, const char *const **paths, int64_t count);

#endif
