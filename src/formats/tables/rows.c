#include "formats/tables/rows.h"

#include "core/error.h"
#include "core/integers.h"

#include <string.h>

static const char NO_BREAK_SPACE[] = "\xc2\xa0", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

static bool ends_line(const char *text) { return !*text || *text == '\n' || *text == '\r'; }

/* The length of the blank that starts the text, or 0. Joined files have marks in their middle. */
static size_t blank_bytes(const char *text, char delimiter) {
  if (*text == ' ' || (*text == '\t' && delimiter != '\t')) return 1;
  return !strncmp(text, NO_BREAK_SPACE, 2) ? 2 : !strncmp(text, BYTE_ORDER_MARK, 3) ? 3 : 0;
}

static void skip_blanks(text_cursor *cursor, char delimiter) {
  for (size_t bytes; (bytes = blank_bytes(cursor->next, delimiter));) cursor->next += bytes;
}

static void skip_line(text_cursor *cursor) {
  cursor->next += strcspn(cursor->next, "\r\n");
  cursor->next += strspn(cursor->next, "\r");
  cursor->next += *cursor->next == '\n';
  cursor->line++;
}

/* A remark after a value needs a blank on each side of its #, unlike the name "Dish #1". */
static bool starts_remark(const char *text, char delimiter) {
  return text[0] == '#' && (delimiter == ' ' || text[1] == ' ' || ends_line(text + 1));
}

/* What a spreadsheet writes in a cell that it could not compute. The row is data, not a comment. */
static bool is_failed_formula(const char *text) {
  static const char *const errors[] = {"#N/A",   "#DIV/0!", "#REF!", "#VALUE!",
                                       "#NAME?", "#NUM!",   "#NULL!"};
  for (int i = 0; i < COUNT_OF(errors); i++)
    if (!strncmp(text, errors[i], strlen(errors[i]))) return true;
  return false;
}

static bool looks_like_formula(const char *text) {
  text += strspn(text, "'");
  return *text && strchr("=+-@", *text);
}

static void read_plain(text_cursor *cursor, char delimiter, char *cell) {
  const char *start = cursor->next, *end = start;
  while (!ends_line(cursor->next) && *cursor->next != delimiter) {
    if (!blank_bytes(cursor->next, delimiter)) {
      end = ++cursor->next;
      continue;
    }
    if (delimiter == ' ') break;
    skip_blanks(cursor, delimiter);
    if (starts_remark(cursor->next, delimiter)) break;
  }
  size_t length = strlen(cell), bytes = (size_t)(end - start);
  strncat(cell, start, bytes < CELL_BYTES - length ? bytes : CELL_BYTES - length);
}

/* Returns whether the quote ends. Only comments cannot go on over a line's end. */
static bool read_quoted(text_cursor *cursor, bool one_line, char *cell) {
  size_t length = 0;
  for (cursor->next++; *cursor->next && !(one_line && ends_line(cursor->next)); cursor->next++) {
    if (*cursor->next == '"' && *++cursor->next != '"') return true;
    cursor->line += *cursor->next == '\n';
    if (length == CELL_BYTES || (length == 0 && *cursor->next == ' ')) continue;
    cell[length++] = *cursor->next;
    cell[length] = 0;
  }
  return false;
}

static void read_cell(text_cursor *cursor, char delimiter, text_row *row, char *cell) {
  *cell = 0;
  if (*cursor->next == '"' && !read_quoted(cursor, row->comment, cell))
    row->unclosed = !row->comment;
  read_plain(cursor, delimiter, cell);
  for (size_t length = strlen(cell); length && cell[length - 1] == ' ';) cell[--length] = 0;
  if (*cell == '\'' && looks_like_formula(cell)) memmove(cell, cell + 1, strlen(cell));
}

bool read_row(text_cursor *cursor, char delimiter, text_row *row) {
  if (!*cursor->next) return false;
  skip_blanks(cursor, delimiter);
  row->line = cursor->line;
  row->count = 0;
  row->unclosed = false;
  row->comment = *cursor->next == '#' && !is_failed_formula(cursor->next);
  if (row->comment) cursor->next += strspn(cursor->next, "#");
  for (int i = 0; i < MOST_CELLS; i++) {
    skip_blanks(cursor, delimiter);
    if (ends_line(cursor->next) || (i > 0 && starts_remark(cursor->next, delimiter))) break;
    read_cell(cursor, delimiter, row, row->cells[i]);
    if (*row->cells[i]) row->count = i + 1;
    if (delimiter == ' ') continue;
    if (*cursor->next != delimiter) break;
    cursor->next++;
  }
  skip_line(cursor);
  return true;
}

ryle_status write_cell(ryle_output *output, const char *text) {
  const char *guard = looks_like_formula(text) ? "'" : "";
  if (!strpbrk(text, ",\"#\r\n")) return ryle_output_print(output, "%s%s", guard, text);
  TRY(ryle_output_print(output, "\"%s", guard));
  for (; *text; text++) TRY(ryle_output_print(output, *text == '"' ? "\"%c" : "%c", *text));
  return ryle_output_print(output, "\"");
}
