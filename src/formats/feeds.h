/* The letters that name a receiver's polarisations, in the order of its samples. */
#ifndef RYLE_FORMATS_FEEDS_H
#define RYLE_FORMATS_FEEDS_H

#include <ryle/status.h>

/* With 0 `polarizations`, it takes one letter or two. */
ryle_status check_feeds(const char *feeds, int64_t polarizations);

#endif
