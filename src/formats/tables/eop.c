/* Reads the IERS's finals2000A, whose values lie in fixed columns, with a line for each day. */
#include "core/arguments.h"
#include "sky/decimal.h"

#include <ryle/tables.h>

#include <errno.h>
#include <stdio.h>

enum { MOST_DAYS = 1 << 16, LINE_BYTES = 256 };
static const double ARCSECOND = M_PI / (180 * 3600);

typedef struct {
  ryle_eop view; /* first, so that the caller's pointer is this struct's */
  ryle_orientation days[MOST_DAYS];
} eop_store;

/* Columns count from 1, as in the IERS's description. */
static bool read_columns(const char *line, int first, int last, double *value) {
  char field[16] = "";
  if (strlen(line) < (size_t)last) return false;
  memcpy(field, line + first - 1, (size_t)(last + 1 - first));
  const char *cursor = field + strspn(field, " ");
  return read_decimal(&cursor, value) && !*cursor;
}

/* Those of Bulletin A, which every line has until the predictions end. */
static bool read_values(const char *line, ryle_orientation *day) {
  double x, y;
  if (!read_columns(line, 19, 27, &x) || !read_columns(line, 38, 46, &y) ||
      !read_columns(line, 59, 68, &day->ut1_utc))
    return false;
  day->polar_x = x * ARCSECOND;
  day->polar_y = y * ARCSECOND;
  return fabs(day->ut1_utc) <= 1 && hypot(x, y) <= 2;
}

static ryle_status read_days(const char *path, FILE *file, eop_store *store) {
  ryle_eop *eop = &store->view;
  char text[LINE_BYTES];
  for (int64_t number = 1; fgets(text, sizeof text, file); number++) {
    const char *line = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3); /* a byte-order mark */
    if (!line[strspn(line, " \t\r\n")] || *line == '#') continue;
    double day;
    bool dated = read_columns(line, 8, 15, &day) && day == floor(day);
    if (dated && !line[15 + strspn(line + 15, " \t\r\n")]) break; /* only dates follow */
    if (!dated || eop->days == MOST_DAYS || !read_values(line, &store->days[eop->days]))
      return FAIL(RYLE_BAD_DATA,
                  "%s, line %" PRId64 ": this is no line of finals2000A; give the IERS's "
                  "finals2000A.all, .data or .daily as it is, and not its CSV or XML form",
                  path, number);
    if (!eop->days) eop->first_day = (int64_t)day;
    if ((int64_t)day != eop->first_day + eop->days++)
      return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": MJD %.0f does not follow the day before",
                  path, number, day);
  }
  if (ferror(file)) return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  if (eop->days >= 2) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s has the Earth's orientation for fewer than two days", path);
}

ryle_status ryle_eop_read(const char *path, ryle_eop **eop) {
  TRY(check_given("eop", eop));
  *eop = NULL;
  TRY(check_given("path", path));
  FILE *file = fopen(path, "re");
  if (!file) return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  eop_store *store = calloc(1, sizeof *store);
  if (store) store->view = (ryle_eop){.size = sizeof store->view, .values = store->days};
  ryle_status status = store ? read_days(path, file, store) : OUT_OF_MEMORY();
  fclose(file);
  if (status == RYLE_OK)
    *eop = &store->view;
  else
    free(store);
  return status;
}

void ryle_eop_free(ryle_eop *eop) { free(eop); }
