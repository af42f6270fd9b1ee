/* Where a GUPPI RAW block lost packets. NDROP only counts them, but the recorder left zeros. */
#ifndef RYLE_FORMATS_READERS_GUPPI_DROPS_H
#define RYLE_FORMATS_READERS_GUPPI_DROPS_H

#include "formats/readers/keywords.h"

/* A cell is what one packet fills: some granules of some adjoining rows. */
typedef struct {
  int64_t cell_rows, cell_granules;
  /* Of the latest block. */
  int64_t cells;    /* in a row */
  uint8_t *present; /* [row / cell_rows][cell] */
} guppi_drops;

/* `times_per_index` is what one step of PKTIDX stands for, or 0. */
void size_drop_cells(const source *self, keywords header, double times_per_index,
                     guppi_drops *drops);

/* Sets the block's `holes` if any cell holds only zeros. */
ryle_status find_drops(source *self, guppi_drops *drops, segment *block);

/* As a format's presence_at. `time` and `until` count from the block's start. */
presence presence_of_packet(const source *self, const guppi_drops *drops, int64_t input,
                            int64_t time, int64_t *until);

#endif
