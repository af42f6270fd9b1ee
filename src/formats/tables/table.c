#include "formats/tables/table.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "sky/decimal.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

enum { MOST_BYTES = 1 << 30, MOST_LINES_TO_HEADER = 1000 };

const table_unit TIME_UNITS[] = {{"", 1},        {"s", 1},      {"sec", 1},
                                 {"seconds", 1}, {"ms", 1e-3},  {"us", 1e-6},
                                 {"ns", 1e-9},   {"ps", 1e-12}, {NULL, 0}};

static ryle_status load_text(table *self, FILE *file) {
  fseeko(file, 0, SEEK_END); /* a pipe fails this, and tells no size */
  if (ftello(file) > MOST_BYTES && fseeko(file, 0, SEEK_SET) == 0 && getc(file) != EOF)
    return FAIL(RYLE_BAD_DATA, "%s is larger than the 1 GiB that a table may be", self->path);
  rewind(file);
  size_t capacity = 0;
  errno = 0;
  ssize_t bytes = getdelim(&self->text, &capacity, 0, file);
  if (bytes < 0 && errno)
    return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", self->path, strerror(errno));
  if (bytes <= 0) return FAIL(RYLE_BAD_DATA, "%s is empty", self->path);
  if (self->text[bytes - 1]) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s is not UTF-8 text; save the table as CSV in UTF-8", self->path);
}

static void simplify(const char *heading, char *simple) {
  for (; *heading; heading++) {
    char lower = (char)(*heading | 0x20);
    if (lower >= 'a' && lower <= 'z') *simple++ = lower;
    if (*heading >= '0' && *heading <= '9') *simple++ = *heading;
    if (!strncmp(heading, "\u00b5", 2) || !strncmp(heading, "\u03bc", 2)) *simple++ = 'u';
  }
  *simple = 0;
}

static const table_unit *find_unit(const table_unit *units, const char *name) {
  static const table_unit none[] = {{"", 1}, {NULL, 0}};
  for (const table_unit *unit = units ? units : none; unit->name; unit++)
    if (!strcasecmp(name, unit->name)) return unit;
  return NULL;
}

/* The unit of a heading that names the column, or NULL. `near` is set if only its start does. */
static const table_unit *match_heading(const table_column *column, const char *heading,
                                       bool *near) {
  char simple[CELL_BYTES + 1];
  simplify(heading, simple);
  for (int i = 0; i < COUNT_OF(column->headings) && column->headings[i]; i++) {
    size_t length = strlen(column->headings[i]);
    if (strncmp(simple, column->headings[i], length) != 0) continue;
    const table_unit *unit = find_unit(column->units, simple + length);
    if (unit) return unit;
    if (near && length > 2) *near = true;
  }
  return NULL;
}

static int count_headings(const table *self) {
  int count = 0;
  for (int column = 0; column < self->column_count; column++)
    for (int place = 0; place < self->row.count; place++)
      if (match_heading(&self->columns[column], self->row.cells[place], NULL)) {
        count++;
        break;
      }
  return count;
}

static bool holds_data(const text_row *row) {
  double number;
  for (int place = 0; place < row->count && !row->comment; place++) {
    const char *cursor = row->cells[place];
    if (read_decimal(&cursor, &number) && (!*cursor || *cursor == ',')) return true;
  }
  return false;
}

/* The header is the line, above the data, with the most known headings under any delimiter. A
 * comment counts too, since NumPy writes headers so. Leaves the header as the current row. */
static bool find_header(table *self, int least_headings) {
  int best = 0;
  text_cursor header = {0};
  for (const char *delimiter = " |\t;,"; *delimiter; delimiter++) {
    text_cursor cursor = {self->text, 1}, start = cursor;
    for (bool found = false;
         cursor.line < MOST_LINES_TO_HEADER && read_row(&cursor, *delimiter, &self->row);
         start = cursor) {
      if (found && holds_data(&self->row)) break;
      int score = 2 * count_headings(self) + !self->row.comment;
      if (score < best || score < 2 * least_headings) continue;
      found = true;
      best = score;
      header = start;
      self->delimiter = *delimiter;
    }
  }
  self->body = header;
  return header.next && read_row(&self->body, self->delimiter, &self->row);
}

static bool is_taken(const table *self, int place) {
  for (int column = 0; column < self->column_count; column++)
    if (self->places[column] == place) return true;
  return false;
}

static ryle_status place_columns(table *self) {
  const text_row *header = &self->row;
  self->width = header->count;
  self->header_line = header->line;
  for (int column = 0; column < self->column_count; column++) {
    self->places[column] = -1;
    for (int place = 0; place < header->count; place++) {
      const table_unit *unit = match_heading(&self->columns[column], header->cells[place], NULL);
      if (!unit) continue;
      if (table_has(self, column))
        return ROW_FAULT(self, "the columns \"%s\" and \"%s\" mean the same; keep one",
                         table_text(self, column), header->cells[place]);
      self->places[column] = place;
      self->units[column] = unit;
    }
  }
  return RYLE_OK;
}

/* A heading such as "delay_m" or a bare "phase" must not pass for an unrelated column. */
static ryle_status check_units(const table *self) {
  for (int column = 0; column < self->column_count; column++) {
    const table_column *wanted = &self->columns[column];
    for (int place = 0; place < self->width && wanted->units && !table_has(self, column); place++) {
      bool near = false;
      match_heading(wanted, self->row.cells[place], &near);
      if (!near || is_taken(self, place)) continue;
      ryle_set_error("%s", "");
      for (const table_unit *unit = wanted->units; unit->name; unit++)
        if (*unit->name) ryle_set_error("%s %s_%s", ryle_error(), wanted->headings[0], unit->name);
      return ROW_FAULT(self, "the column \"%s\" has no known unit; call it one of%s",
                       self->row.cells[place], ryle_error());
    }
  }
  return RYLE_OK;
}

/* "0,5" and "1,25" can only be fractions; "1,250" could be thousands. */
static bool has_decimal_comma(const char *cell) {
  cell += strspn(cell, "+-");
  size_t whole = strspn(cell, "0123456789");
  if (cell[whole] != ',') return false;
  return whole == 0 || whole > 3 || *cell == '0' || strspn(cell + whole + 1, "0123456789") != 3;
}

/* Checks the shape of every row, counts them, and learns the decimal mark. */
static ryle_status survey_rows(table *self) {
  for (self->cursor = self->body; table_next(self); self->rows++) {
    const text_row *row = &self->row;
    if (row->unclosed) return ROW_FAULT(self, "%s", "a quote is never closed");
    if (row->count > self->width || (self->delimiter == ' ' && row->count < self->width))
      return ROW_FAULT(self,
                       "there are %d values, but the header in line %" PRId64 " has %d columns",
                       row->count, self->header_line, self->width);
    for (int column = 0; column < self->column_count; column++) {
      if (strlen(table_text(self, column)) == CELL_BYTES)
        return ROW_FAULT(self, "%s is longer than %d bytes", self->columns[column].headings[0],
                         CELL_BYTES - 1);
      if (self->columns[column].units)
        self->decimal_comma |= has_decimal_comma(table_text(self, column));
    }
  }
  self->cursor = self->body;
  return self->rows ? RYLE_OK : FAIL(RYLE_BAD_DATA, "%s has a header, but no rows", self->path);
}

ryle_status table_open(const char *path, const table_column *columns, int column_count,
                       const char *example, table **opened) {
  *opened = NULL;
  TRY(check_given("path", path));
  table *self = *opened = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->path = path;
  self->columns = columns;
  self->column_count = column_count;
  FILE *file = fopen(path, "rbe");
  if (!file) return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  ryle_status status = load_text(self, file);
  fclose(file);
  TRY(status);
  /* A title may hold one heading by chance, so a lone one is the last resort. */
  if (!find_header(self, 2) && !(find_header(self, 1) && self->row.count == 1))
    return FAIL(RYLE_BAD_DATA, "%s has no header line that names its columns, such as %s", path,
                example);
  TRY(place_columns(self));
  TRY(check_units(self));
  return survey_rows(self);
}

void table_close(table *self) {
  if (self) free(self->text);
  free(self);
}

/* Files that were joined repeat their header. */
static bool repeats_header(const table *self) {
  for (int column = 0; column < self->column_count; column++)
    if (table_has(self, column) && match_heading(&self->columns[column], table_text(self, column),
                                                 NULL) != self->units[column])
      return false;
  return true;
}

bool table_next(table *self) {
  while (read_row(&self->cursor, self->delimiter, &self->row))
    if (self->row.count && !self->row.comment && !repeats_header(self)) return true;
  return false;
}

ryle_status table_require(const table *self, int column) {
  if (table_has(self, column)) return RYLE_OK;
  const table_column *wanted = &self->columns[column];
  const char *unit = wanted->units ? wanted->units[0].name : "";
  return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": the header has no column %s%s%s", self->path,
              self->header_line, wanted->headings[0], *unit ? "_" : "", unit);
}

const char *table_text(const table *self, int column) {
  int place = self->places[column];
  return place >= 0 && place < self->row.count ? self->row.cells[place] : "";
}

ryle_status table_number(const table *self, int column, double *value) {
  const char *name = self->columns[column].headings[0], *text = table_text(self, column);
  if (!*text) return ROW_FAULT(self, "%s is missing", name);
  if (strchr(text, self->decimal_comma ? '.' : ','))
    return ROW_FAULT(self,
                     "%s is \"%s\", whose decimal mark is unclear; write all numbers with a point, "
                     "and with no separator of thousands",
                     name, text);
  char plain[CELL_BYTES + 1];
  bool long_minus = !strncmp(text, "\u2212", 3);
  snprintf(plain, sizeof plain, "%s%s", long_minus ? "-" : "", text + (long_minus ? 3 : 0));
  char *comma = strchr(plain, ',');
  if (comma) *comma = '.';
  const char *rest = plain;
  const table_unit *unit = NULL;
  if (read_decimal(&rest, value))
    unit = *rest ? find_unit(self->columns[column].units, rest + strspn(rest, " "))
                 : self->units[column];
  if (!unit) return ROW_FAULT(self, "%s is \"%s\", which is not a number", name, text);
  *value *= unit->scale;
  return RYLE_OK;
}

ryle_status table_index(const table *self, int column, int64_t *index) {
  double number;
  TRY(table_number(self, column, &number));
  if (number < 0 || number > INT32_MAX || number != floor(number))
    return ROW_FAULT(self, "%s is \"%s\"; it must be a whole number, counted from 0",
                     self->columns[column].headings[0], table_text(self, column));
  *index = (int64_t)number;
  return RYLE_OK;
}
