/* The many names that one observatory, or one pulsar, goes by. */
#ifndef RYLE_FORMATS_PULSAR_NAMES_H
#define RYLE_FORMATS_PULSAR_NAMES_H

#include <stdbool.h>

/* False for what a header has in place of a name, such as "unknown", and for NULL. */
bool is_named(const char *name);

/* Sites may be names, or the codes of tempo or tempo2. */
bool same_site(const char *a, const char *b);
bool is_barycentre(const char *site);

/* The name as it is, unless it is one that tempo2 would not know for a site that it has. */
const char *site_for_tempo2(const char *site);

/* "PSR J0437-4715", "0437-47" and "J0437-4715_R" are the same. */
bool same_pulsar(const char *a, const char *b);

#endif
