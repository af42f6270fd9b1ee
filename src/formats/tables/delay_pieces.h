/* What the readers of delay models share: polynomials as a file has them, each with its own span.
 */
#ifndef RYLE_FORMATS_TABLES_DELAY_PIECES_H
#define RYLE_FORMATS_TABLES_DELAY_PIECES_H

#include "sky/delay_model.h"

#include <ryle/delay_model.h>

typedef struct {
  int64_t receiver, line;
  ryle_time start, stop;
  double late[DELAY_MOST_TERMS]; /* in seconds, and powers of the seconds since the start */
} delay_piece;

typedef struct {
  const char *path;
  ryle_delay_request request;
  delay_piece *pieces;
  int64_t count, capacity, terms;
} delay_pieces;

ryle_status add_piece(delay_pieces *all, const delay_piece *piece);

/* Adds the pieces of an .im file, whose `text` it cuts into lines. They may repeat. */
ryle_status read_difx_model(char *text, delay_pieces *all);

#endif
