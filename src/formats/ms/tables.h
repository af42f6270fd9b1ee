/* The module libryle-casacore.so, which puts C's arrays into the tables of a new Measurement Set.
 * What the columns mean is the caller's matter. */
#ifndef RYLE_FORMATS_MS_TABLES_H
#define RYLE_FORMATS_MS_TABLES_H

#include <ryle/status.h>

typedef struct ms_tables ms_tables;

enum { MS_TILE_BYTES = 1 << 17, MS_CACHE_BYTES = 1 << 21 }; /* of DATA; of the small columns */

typedef enum { MS_BOOL, MS_INT, MS_FLOAT, MS_DOUBLE, MS_COMPLEX, MS_TEXT } ms_type;

typedef struct {
  const char *name; /* NULL ends a list */
  ms_type type;
  const void *values; /* a cell for each row */
  bool repeated;      /* or one cell for all */
  int64_t lengths[2]; /* of a cell, fastest first; 0 for an axis that it lacks */
} ms_column;

/* A failure's message is casacore's reason alone. After one, nothing more reaches the disk, which
 * keeps the tables as they were at the last flush. */
typedef struct {
  /* The folder is empty. `channels` is the most that a window has. Close even if this fails. */
  ryle_status (*create)(const char *folder, int64_t products, int64_t channels, ms_tables **tables);
  /* Adds those of the rows that are new. The main table's name is NULL. */
  ryle_status (*put)(ms_tables *tables, const char *table, int64_t first_row, int64_t rows,
                     const ms_column *columns);
  ryle_status (*flush)(ms_tables *tables);
  void (*close)(ms_tables *tables); /* after a flush */
} ms_library;

#ifndef __cplusplus
#define MS_TYPE_OF(value)                                                                          \
  _Generic((value), bool: MS_BOOL, int32_t: MS_INT, float: MS_FLOAT, double: MS_DOUBLE,             \
           float _Complex: MS_COMPLEX, const char *: MS_TEXT)

/* A column whose rows are all the same scalar; all the same array; or each their own cell. */
#define MS_ALL(name, type, value)                                                                  \
  {                                                                                                \
    name, MS_TYPE_OF((type){0}), &(type){value}, true, { 0 }                                       \
  }
#define MS_CELL(name, cell, ...)                                                                   \
  {                                                                                                \
    name, MS_TYPE_OF(*(cell)), cell, true, { __VA_ARGS__ }                                         \
  }
#define MS_EACH(name, cells, ...)                                                                  \
  {                                                                                                \
    name, MS_TYPE_OF(*(cells)), cells, false, { __VA_ARGS__ }                                      \
  }
#endif

#endif
