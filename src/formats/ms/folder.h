/* Tells a Measurement Set from other folders, and removes one. It needs no casacore. */
#ifndef RYLE_FORMATS_MS_FOLDER_H
#define RYLE_FORMATS_MS_FOLDER_H

#include <stdbool.h>

/* True only if the folder holds nothing besides, so that removing it loses nobody's files. */
bool is_measurement_set(const char *path);

/* Removes casacore's files and tables, and then the folder. It follows no link. Gives 0, or -1 and
 * errno. */
int remove_tables(const char *path);

#endif
