/* The table of an ultrasound probe's elements. */
#include "core/arguments.h"
#include "formats/tables/table.h"

#include <math.h>
#include <ryle/ultrasound.h>

static const double FARTHEST_UNITLESS = 1;

static const table_unit METRES[] = {{"", 1},      {"m", 1},     {"metres", 1}, {"meters", 1},
                                    {"cm", 1e-2}, {"mm", 1e-3}, {"um", 1e-6},  {NULL, 0}};

static const table_column COLUMNS[] = {
    {{"x", "lateral"}, METRES}, {{"y", "elevation"}, METRES}, {{"z", "axial", "depth"}, METRES}};

static ryle_status read_position(const table *rows, double position[3]) {
  for (int axis = 0; axis < 3; axis++) {
    position[axis] = 0;
    if (!table_has(rows, axis)) continue;
    TRY(table_number(rows, axis, &position[axis]));
    if (fabs(position[axis]) > FARTHEST_UNITLESS && !*rows->units[axis]->name)
      return ROW_FAULT(rows, "%c is %g m; give its column a unit, as in x_mm or x_m", "xyz"[axis],
                       position[axis]);
  }
  return RYLE_OK;
}

static ryle_status read_positions(table *rows, int64_t elements, double *positions) {
  TRY(table_require(rows, 0));
  /* A row that is no element is named before the count, which it would put off. */
  double surplus[3];
  for (int64_t i = 0; table_next(rows); i++)
    TRY(read_position(rows, i < elements ? positions + 3 * i : surplus));
  if (rows->rows == elements) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s lists %" PRId64 " elements, but the data have %" PRId64,
              rows->path, rows->rows, elements);
}

ryle_status ryle_elements_read(const char *path, int64_t elements, double *positions) {
  TRY(check_given("positions", positions));
  table *rows;
  ryle_status status = table_open(path, COLUMNS, 3, "x_mm,y_mm,z_mm", &rows);
  if (status == RYLE_OK) status = read_positions(rows, elements, positions);
  table_close(rows);
  return status;
}
