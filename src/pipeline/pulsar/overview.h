/* One receiver's Stokes I against phase, frequency and time, for its picture and its pulse. Its
 * memory does not grow: rows of time are added in pairs whenever they run out. */
#ifndef RYLE_PIPELINE_PULSAR_OVERVIEW_H
#define RYLE_PIPELINE_PULSAR_OVERVIEW_H

#include "pipeline/pulsar/series.h"

/* [row][bin]: the sums of samples less their channel's mean, and their counts. */
typedef struct {
  double *sums, *counts;
} phase_rows;

typedef struct {
  const series_format *format;
  int64_t bins, bands;
  phase_rows by_frequency, by_time;
  int64_t pieces, row_pieces; /* added so far, and in one row of time */
} overview;

/* Call overview_free whatever the outcome. */
ryle_status overview_init(overview *view, const series_format *format, int64_t bins);
void overview_free(overview *view);

/* The next piece of time: sums [product][channel][bin], and counts [channel][bin]. */
void overview_add(overview *view, const double *sums, const int64_t *counts);

/* Ends the overview: finds the pulse, and draws the picture unless `path` is NULL. The pieces began
 * at `first_seconds`, and each lasted `piece_seconds`. */
typedef struct {
  const char *path;
  bool replace;
  double period, first_seconds, piece_seconds;
} picture_request;

ryle_status overview_finish(overview *view, const picture_request *request, ryle_pulse *pulse);

#endif
