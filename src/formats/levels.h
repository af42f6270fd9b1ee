/* The level of a signal that is rounded to few bits: measuring it, and deciding when to follow it.
 *
 * A scale stays as it is for as long as the signal fits it, so that a steady signal keeps one. */
#ifndef RYLE_FORMATS_LEVELS_H
#define RYLE_FORMATS_LEVELS_H

#include <ryle/status.h>

typedef struct {
  double mean, deviation;
  int64_t count; /* of the values that were used */
} levels;

/* Leaves out outliers, up to half of the values, and those that are 0 or not finite. */
levels robust_levels(const float *values, int64_t count, int64_t stride);

typedef enum { LEVEL_FITS, LEVEL_TOO_LOW, LEVEL_TOO_HIGH } level_fit;

/* Start from zeros. */
typedef struct {
  double held, risen; /* seconds for which the scale has fitted, and the signal has been above it */
} level_follower;

/* Takes how the latest `seconds` fit the scale, and returns whether they need a new one. A fall is
 * followed at once. A rise may be a pulse, which a new scale would erase, so it must last. */
bool level_has_moved(level_follower *follower, level_fit fit, double seconds);

#endif
