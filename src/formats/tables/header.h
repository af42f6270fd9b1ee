/* Finds a table's header, and which column and unit each of its headings names. */
#ifndef RYLE_FORMATS_TABLES_HEADER_H
#define RYLE_FORMATS_TABLES_HEADER_H

#include "formats/tables/table.h"

/* Sets the delimiter, the start of the body, and the places and units of the columns. */
ryle_status table_read_header(table *self);

/* Whether the current row is the header again, as in files that were joined. */
bool table_repeats_header(const table *self);

/* NULL if there is no such unit. A NULL list has only the unit "". */
const table_unit *table_find_unit(const table_unit *units, const char *name);

#endif
