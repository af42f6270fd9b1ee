/* Where each recorded channel lies on the sky, for a reader whose channels do not form one even
 * band. Part of libryle-io. */
#ifndef RYLE_BANDS_H
#define RYLE_BANDS_H

#include <ryle/samples.h>

typedef struct {
  int64_t channel;  /* of the recording, before any selection */
  double frequency; /* on the sky, of its centre, in Hz */
  ryle_sideband sideband;
  int32_t pol; /* 0 or 1: two channels of one frequency become the polarisations of one */
} ryle_band;

typedef struct {
  size_t size;
  int64_t count;
  const ryle_band *rows; /* in any order */
  const char *feeds;     /* optional: "xy" or "rl", the letters of pols 0 and 1 */
} ryle_bands;

/* Reads channel, frequency, sideband and optionally pol, as ryle/tables.h reads its tables. */
RYLE_API ryle_status ryle_bands_read(const char *path, ryle_bands **bands);
RYLE_API void ryle_bands_free(ryle_bands *bands); /* only what was read */

#endif
