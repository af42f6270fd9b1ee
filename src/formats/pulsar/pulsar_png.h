/* A folded pulsar as a picture: its profile, and phase against frequency and against time. */
#ifndef RYLE_FORMATS_PULSAR_PULSAR_PNG_H
#define RYLE_FORMATS_PULSAR_PULSAR_PNG_H

#include "formats/image/panel.h"

#include <ryle/time.h>

typedef struct {
  int64_t bins;
  const double *profile;
  row_map by_frequency, by_time; /* in MHz and in seconds */
  double dm, period, snr;
  ryle_time start; /* it may be unknown */
} pulsar_picture;

/* Refuses what this build cannot write, before any work. */
ryle_status check_pulsar_png(const char *path);
ryle_status write_pulsar_png(const char *path, bool replace, const pulsar_picture *pulsar);

#endif
