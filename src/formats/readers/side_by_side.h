/* Sources that lie side by side, as the receivers of one array. */
#ifndef RYLE_FORMATS_READERS_SIDE_BY_SIDE_H
#define RYLE_FORMATS_READERS_SIDE_BY_SIDE_H

#include "formats/readers/source.h"

/* Checks that they are alike, and finds by how many times each starts before the latest. */
ryle_status line_up(const source *sources, int64_t count, int64_t *leads);

void warn_of_unshared_times(const source *sources, const int64_t *leads, int64_t count,
                            int64_t shared_times);

#endif
