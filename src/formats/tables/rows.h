/* Cuts text into rows and cells, with the quoting of RFC 4180. */
#ifndef RYLE_FORMATS_TABLES_ROWS_H
#define RYLE_FORMATS_TABLES_ROWS_H

#include <ryle/output.h>

enum { MOST_CELLS = 256, CELL_BYTES = 256 };

typedef struct {
  const char *next;
  int64_t line; /* of `next`, from 1 */
} text_cursor;

typedef struct {
  int64_t line;
  int count;     /* up to the last cell that is not empty; cells past MOST_CELLS are dropped */
  bool comment;  /* the line starts with #; its cells are those after that */
  bool unclosed; /* a quote never ends */
  char cells[MOST_CELLS][CELL_BYTES + 1]; /* trimmed; one of CELL_BYTES was cut short */
} text_row;

/* A delimiter of ' ' stands for any run of blanks. Returns false at the end of the text. */
bool read_row(text_cursor *cursor, char delimiter, text_row *row);

/* Writes a cell, quoted if it would not read back otherwise. Text that a spreadsheet would run as a
 * formula gets an apostrophe in front, which read_row takes off again. */
ryle_status write_cell(ryle_output *output, const char *text);

#endif
