/* What the main table and the subtables of a Measurement Set share. */
#ifndef RYLE_FORMATS_MS_SUBTABLES_H
#define RYLE_FORMATS_MS_SUBTABLES_H

#include "formats/ms/ms_output.h"
#include "formats/ms/tables.h"

typedef struct {
  const ms_library *library;
  ms_tables *tables;
  const char *path; /* for messages */
  bool broken;      /* casacore has failed */
} ms_store;

/* Gives casacore's outcome a whole message. */
ryle_status ms_outcome(ms_store *store, ryle_status status);

#define MS_PUT(store, table, first_row, rows, ...)                                                 \
  ms_outcome(store, (store)->library->put((store)->tables, table, first_row, rows,                 \
                                          (const ms_column[]){__VA_ARGS__, {0}}))

/* Times are in UTC, as seconds since MJD 0. */
ryle_status ms_seconds(ryle_time time, double *seconds);

/* Fills all subtables but FIELD and OBSERVATION. */
ryle_status ms_put_subtables(ms_store *store, const ms_header *header, double start);

/* It may be put again. */
ryle_status ms_put_observation(ms_store *store, const ms_header *header, const double span[2]);

ryle_status ms_put_field(ms_store *store, int64_t row, const char *name, ryle_direction direction,
                         double time);

#endif
