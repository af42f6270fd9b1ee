/* The text header of PSRDADA, which MWAX subfiles have too. */
#ifndef RYLE_FORMATS_READERS_DADA_HEADER_H
#define RYLE_FORMATS_READERS_DADA_HEADER_H

#include "formats/readers/keywords.h"

ryle_status is_dada_header(source *self, int64_t offset, bool *found);

/* `header` is valid until the next read, and `bytes` is its size in the file. */
ryle_status read_dada_header(source *self, int64_t offset, keywords *header, int64_t *bytes);

/* The start of the observation. One that is not known is all zeros. */
ryle_status read_dada_epoch(keywords header, ryle_time *epoch);

#endif
