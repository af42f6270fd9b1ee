/* Finds where a pattern of W samples lies in a chunk of 2 W, by cross-correlation.
 *
 * Spectra are whitened, so that a tone or a DC offset that two receivers share, and which
 * correlates at every lag, counts for no more than its few bins. The noise at each lag is found
 * from the two series' powers, since bursts that happen to meet there make it far higher. */
#ifndef RYLE_CALIBRATION_MATCHER_H
#define RYLE_CALIBRATION_MATCHER_H

#include <ryle/status.h>

#include <complex.h>

typedef struct matcher matcher;

/* A transform has two rows of 2 W bins: those of the whitened samples, and those of their powers.
 */
enum { MATCHER_ROWS = 2 };

enum { PEAK_LAGS = 64 }; /* on each side, that belong to a peak */

typedef struct {
  double lag; /* at which the pattern starts in the chunk */
  double snr;
} match;

/* Call matcher_destroy even if this fails. */
ryle_status matcher_create(int64_t window, bool real, matcher **made);
void matcher_destroy(matcher *finder);

/* Makes the transform of `count` samples, which are followed by zeros. A pattern is tapered. */
void matcher_transform(matcher *finder, const float complex *samples, int64_t count, bool pattern,
                       float complex *bins);

/* The two best peaks among the first `lags` lags, at most W. The longer of the two series had
 * `span` samples. */
void matcher_find(matcher *finder, const float complex *pattern, const float complex *chunk,
                  int64_t span, int64_t lags, match peaks[2]);

#endif
