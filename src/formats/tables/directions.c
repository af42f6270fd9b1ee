#include "formats/tables/directions.h"

#include <stdio.h>
#include <string.h>

#define HOUR (M_PI / 12)

/* The first three also take sexagesimal cells. */
enum { SEXAGESIMAL_UNITS = 3 };
const table_unit RA_UNITS[] = {{"", DEGREE},    {"hms", HOUR},       {"h", HOUR},
                               {"deg", DEGREE}, {"degrees", DEGREE}, {"\u00b0", DEGREE},
                               {"hours", HOUR}, {"rad", 1},          {NULL, 0}};
const table_unit ANGLE_UNITS[] = {
    {"", DEGREE},       {"dms", DEGREE}, {"deg", DEGREE}, {"degrees", DEGREE},
    {"\u00b0", DEGREE}, {"rad", 1},      {NULL, 0}};

/* A cell that is no number may be sexagesimal, unless its heading says otherwise. */
static ryle_status read_angle(const table *rows, int column, angle_kind kind, double *angle) {
  ryle_status status = table_number(rows, column, angle);
  const char *cell = table_text(rows, column);
  if (status == RYLE_OK || !*cell || strchr(cell, ',') || kind > DECLINATION ||
      rows->units[column] - rows->columns[column].units >= SEXAGESIMAL_UNITS)
    return status;
  bool ra = kind == RIGHT_ASCENSION;
  char pair[CELL_BYTES + 8];
  snprintf(pair, sizeof pair, "%s%s%s", ra ? "" : "0,", cell, ra ? ",0" : "");
  ryle_direction direction;
  if (ryle_direction_parse(pair, &direction) != RYLE_OK)
    return ROW_FAULT(rows, "%s is \"%s\"; it must be like %s", rows->columns[column].headings[0],
                     cell, ra ? "187.706 or 12:30:49.4" : "12.391 or +12:23:28");
  *angle = ra ? direction.ra : direction.dec;
  return RYLE_OK;
}

ryle_status table_angle(const table *rows, int column, angle_kind kind, double *angle) {
  TRY(read_angle(rows, column, kind, angle));
  double most = kind == DECLINATION || kind == ELEVATION_ANGLE ? 90 : 360;
  double least = kind == RIGHT_ASCENSION ? 0 : -most;
  if (*angle >= least * DEGREE && *angle <= most * DEGREE) return RYLE_OK;
  return ROW_FAULT(rows, "%s is %g degrees; it must be from %g to %g",
                   rows->columns[column].headings[0], *angle / DEGREE, least, most);
}
