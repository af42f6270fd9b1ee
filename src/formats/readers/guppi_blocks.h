/* Finding the headers and blocks of GUPPI RAW. */
#ifndef RYLE_FORMATS_READERS_GUPPI_BLOCKS_H
#define RYLE_FORMATS_READERS_GUPPI_BLOCKS_H

#include "formats/readers/keywords.h"

#define MOST_BLOCK_BYTES (INT64_C(1) << 36)

typedef struct {
  keywords header; /* valid until the next read */
  int64_t offset, data_offset, bytes;
  int64_t index;       /* PKTIDX, or -1 */
  int64_t start_index; /* PKTSTART, or 0 */
} guppi_block;

ryle_status is_guppi_header(source *self, int64_t offset, bool *found);
ryle_status read_guppi_block(source *self, int64_t offset, guppi_block *block, bool *found);

/* The key of a header's first card, with its =. All headers of a recording start alike. */
typedef struct {
  char text[9];
} first_key;

first_key first_key_of(keywords header);

/* Moves `offset` to the next whole header before `end`. With `release`, a pipe lets go of what it
 * passes, whether one is found or not. */
ryle_status find_guppi_header(source *self, first_key key, int64_t end, bool release,
                              int64_t *offset, bool *found);

/* A source_format's `locate`. */
ryle_status locate_guppi(source *self, search_range range, bool *found);

/* Moves the cursor over any padding behind the previous block. */
ryle_status skip_guppi_padding(source *self, const segment *previous);

#endif
