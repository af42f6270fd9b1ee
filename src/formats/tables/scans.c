/* The table of scans. */
#include "core/arguments.h"
#include "formats/tables/directions.h"

#include <stdlib.h>

enum { NAME, RA, DEC, START, STOP, BODY, COLUMN_COUNT };
static const char EXAMPLE[] = "start,stop,name,ra,dec";

static const table_column COLUMNS[COLUMN_COUNT] = {
    [NAME] = {{"name", "source", "sourcename", "target", "object", "field"}, NULL},
    [RA] = RA_COLUMN,
    [DEC] = DEC_COLUMN,
    [START] = {{"start", "startutc", "starttime", "begin", "startmjd"}, NULL},
    [STOP] = {{"stop", "stoputc", "stoptime", "end", "endutc", "endtime", "stopmjd"}, NULL},
    [BODY] = {{"body"}, NULL},
};

/* The names follow the scans. */
typedef struct {
  ryle_scans view;
  ryle_scan scans[];
} scan_store;

static ryle_status read_time(const table *rows, int column, ryle_time *time) {
  if (ryle_time_parse(table_text(rows, column), time) == RYLE_OK) return RYLE_OK;
  return ROW_FAULT(rows, "%s is \"%s\"; it must be a time in UTC, such as 2026-06-12T21:30:00",
                   COLUMNS[column].headings[0], table_text(rows, column));
}

static ryle_status read_target(const table *rows, ryle_direction *target) {
  const char *body = table_text(rows, BODY), *name = *body ? body : table_text(rows, NAME);
  bool angles = *table_text(rows, RA) || *table_text(rows, DEC);
  if (angles && *body) return ROW_FAULT(rows, "%s", "give ra and dec or a body, not both");
  if (angles) {
    TRY(table_angle(rows, RA, RIGHT_ASCENSION, &target->ra));
    return table_angle(rows, DEC, DECLINATION, &target->dec);
  }
  if (ryle_body_find(name, target) == RYLE_OK) return RYLE_OK;
  return ROW_FAULT(rows, "\"%s\" needs ra and dec, unless it is the sun, the moon or a planet",
                   name);
}

static ryle_status read_scan(const table *rows, const ryle_scan *before, ryle_scan *scan,
                             char *name) {
  TRY(read_time(rows, START, &scan->start));
  TRY(read_time(rows, STOP, &scan->stop));
  if (!(ryle_time_difference(scan->stop, scan->start) > 0))
    return ROW_FAULT(rows, "%s", "the scan must stop after it starts");
  double overlap = before ? ryle_time_difference(before->stop, scan->start) : 0;
  if (overlap > 0)
    return ROW_FAULT(rows, "the scan starts %g s before the one above it stops", overlap);
  TRY(read_target(rows, &scan->direction));
  const char *given = table_text(rows, NAME);
  if (!*given) given = ryle_body_name(scan->direction);
  if (!given) return ROW_FAULT(rows, "%s", "the scan has no name");
  if (strlen(given) >= RYLE_SCAN_NAME_BYTES)
    return ROW_FAULT(rows, "the name is longer than %d bytes", RYLE_SCAN_NAME_BYTES - 1);
  scan->name = memcpy(name, given, strlen(given) + 1);
  return RYLE_OK;
}

static ryle_status read_scans(table *rows, scan_store **made) {
  TRY(table_require(rows, START));
  TRY(table_require(rows, STOP));
  if (!table_has(rows, BODY)) TRY(table_require(rows, NAME));
  if (table_has(rows, RA) != table_has(rows, DEC))
    TRY(table_require(rows, table_has(rows, RA) ? DEC : RA));
  if (rows->rows > RYLE_MAX_SCANS)
    return FAIL(RYLE_BAD_DATA, "%s has %" PRId64 " scans; the limit is %d", rows->path, rows->rows,
                RYLE_MAX_SCANS);
  scan_store *store = *made =
      calloc(1, sizeof *store + (size_t)rows->rows * (sizeof(ryle_scan) + RYLE_SCAN_NAME_BYTES));
  if (!store) return OUT_OF_MEMORY();
  store->view = (ryle_scans){sizeof store->view, rows->rows, store->scans};
  char *names = (char *)(store->scans + rows->rows);
  for (int64_t i = 0; table_next(rows); i++)
    TRY(read_scan(rows, i ? &store->scans[i - 1] : NULL, &store->scans[i],
                  names + i * RYLE_SCAN_NAME_BYTES));
  return RYLE_OK;
}

ryle_status ryle_scans_read(const char *path, ryle_scans **scans) {
  TRY(check_given("scans", (void *)scans));
  table *rows;
  scan_store *store = NULL;
  ryle_status status = table_open(path, COLUMNS, COLUMN_COUNT, EXAMPLE, &rows);
  if (status == RYLE_OK) status = read_scans(rows, &store);
  table_close(rows);
  *scans = status ? NULL : (ryle_scans *)store;
  if (status) free(store);
  return status;
}

void ryle_scans_free(ryle_scans *scans) { free(scans); }
