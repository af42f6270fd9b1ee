/* Finding the headers and blocks of GUPPI RAW. */
#ifndef RYLE_FORMATS_READERS_GUPPI_BLOCKS_H
#define RYLE_FORMATS_READERS_GUPPI_BLOCKS_H

#include "formats/readers/keywords.h"

#define MOST_BLOCK_BYTES (INT64_C(1) << 36)

typedef struct {
  keywords header; /* valid until the next read */
  int64_t data_offset, bytes;
  int64_t index; /* PKTIDX, or -1 */
} guppi_block;

ryle_status is_guppi_header(source *self, int64_t offset, bool *found);
ryle_status read_guppi_block(source *self, int64_t offset, guppi_block *block, bool *found);

/* Moves the cursor over any padding behind the previous block. */
ryle_status skip_guppi_padding(source *self, const segment *previous);

#endif
