/* Checks of a reader's config that need no file. */
#ifndef RYLE_FORMATS_READERS_CONFIG_H
#define RYLE_FORMATS_READERS_CONFIG_H

#include <ryle/reader.h>

ryle_status check_reader_paths(const ryle_reader_config *config);
ryle_status check_reader_config(const ryle_reader_config *config);

/* The selection in time, in samples; `times` is 0 for all the rest. `start` is the time of
 * the input's first sample, which may be unknown. */
ryle_status selected_times(const ryle_reader_config *config, double rate, ryle_time start,
                           int64_t *first, int64_t *times);

/* The config's type, or else the one that all its paths end in, as SDR programs' x.cu8 does. */
ryle_type type_if_raw(const ryle_reader_config *config);

#endif
