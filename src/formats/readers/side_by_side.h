/* Sources that lie side by side, as the receivers of one array. */
#ifndef RYLE_FORMATS_READERS_SIDE_BY_SIDE_H
#define RYLE_FORMATS_READERS_SIDE_BY_SIDE_H

#include "formats/readers/source.h"

/* Checks that they are alike, and finds by how many times each starts before the latest.
 * `fractions` start as 0, and become the parts of a sample by which each signal is then still later
 * than the first. */
ryle_status line_up(const source *sources, int64_t count, int64_t *leads, double *fractions);

/* The delay, in seconds, that stands for such a fraction. */
double delay_of_fraction(const source *one, double fraction);

void warn_of_unshared_times(const source *sources, const int64_t *leads, int64_t count,
                            int64_t shared_times);

#endif
