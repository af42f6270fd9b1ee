/* A folded pulsar as a picture: its profile, and phase against frequency and against time. */
#ifndef RYLE_FORMATS_PULSAR_PULSAR_PNG_H
#define RYLE_FORMATS_PULSAR_PULSAR_PNG_H

#include <ryle/time.h>

/* Rows of `bins` values, in which noise has a mean of 0. */
typedef struct {
  const double *values;
  int64_t rows;
  double first, last; /* the outer edges of the first row and of the last, in MHz or seconds */
} phase_map;

typedef struct {
  int64_t bins;
  const double *profile;
  phase_map by_frequency, by_time;
  double dm, period, snr;
  ryle_time start; /* it may be unknown */
} pulsar_picture;

/* Refuses what this build cannot write, before any work. */
ryle_status check_pulsar_png(const char *path);
ryle_status write_pulsar_png(const char *path, bool replace, const pulsar_picture *pulsar);

#endif
