/* Checks of a reader's config that need no file. */
#ifndef RYLE_FORMATS_READERS_CONFIG_H
#define RYLE_FORMATS_READERS_CONFIG_H

#include <ryle/reader.h>

ryle_status check_reader_config(const ryle_reader_config *config);

#endif
