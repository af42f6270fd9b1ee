/* What the files of visibilities say of how antennas are built. */
#ifndef RYLE_FORMATS_MOUNTS_H
#define RYLE_FORMATS_MOUNTS_H

#include <ryle/tables.h>

/* A copy in which the members that an older caller lacks are NULL. The rest take such a copy. */
ryle_antennas whole_antennas(const ryle_antennas *antennas);

ryle_status check_mounts(const ryle_antennas *antennas);

/* In pyuvdata's spelling, which is CASA's in lower case. */
const char *mount_name(ryle_mount mount);

/* Takes the usual spellings of a mount. */
bool find_mount(const char *text, ryle_mount *mount);

/* Of the feed x, y, r or l, with the defaults filled in. */
double feed_angle(const ryle_antennas *antennas, int64_t antenna, char feed);

#endif
