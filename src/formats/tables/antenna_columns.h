/* Which columns of an antenna table hold what, by its header or as CASA's tables have them. */
#ifndef RYLE_FORMATS_TABLES_ANTENNA_COLUMNS_H
#define RYLE_FORMATS_TABLES_ANTENNA_COLUMNS_H

#include "formats/tables/table.h"

#include <ryle/sky.h>

enum { NAME, PAD, RECEIVER, EAST, NORTH, UP, X, Y, Z, DELAY, DELAY_X, DELAY_Y };
enum { MOUNT = DELAY_Y + 1, DIAMETER, FEED_ANGLE, FEED_ANGLE_Y, USUAL_COLUMNS };
/* These are sought only if the others give no position, so that they take no unrelated heading. */
enum { LATITUDE = USUAL_COLUMNS, LONGITUDE, ALTITUDE, DX, DY, DZ, ALL_COLUMNS };

typedef struct {
  enum { LOCAL, ITRF, ITRF_OFFSETS, GEODETIC } frame;
  int first;       /* of the position's three columns */
  bool has_centre; /* which local positions are counted from */
  ryle_site centre;
} antenna_columns;

/* As table_open. */
ryle_status open_antenna_table(const char *path, table **opened, antenna_columns *form);

bool is_on_earth(const double itrf[3]);

#endif
