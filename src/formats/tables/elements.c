/* The tables of an ultrasound probe's elements, and of its waves' sources. */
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

/* A row that is no point is named before the count, which it would put off. */
static ryle_status read_points(const char *path, int64_t most, double *points, int64_t *count) {
  table *rows;
  ryle_status status = table_open(path, COLUMNS, 3, "x_mm,y_mm,z_mm", &rows);
  if (status == RYLE_OK) status = table_require(rows, 0);
  double surplus[3];
  for (*count = 0; status == RYLE_OK && table_next(rows); ++*count)
    status = read_position(rows, *count < most ? points + 3 * *count : surplus);
  table_close(rows);
  return status;
}

ryle_status ryle_elements_read(const char *path, int64_t elements, double *positions) {
  TRY(check_given("positions", positions));
  int64_t count;
  TRY(read_points(path, elements, positions, &count));
  if (count == elements) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s lists %" PRId64 " elements, but the data have %" PRId64, path,
              count, elements);
}

ryle_status ryle_sources_read(const char *path, int64_t most, double *sources, int64_t *waves) {
  TRY(check_given("sources", sources));
  TRY(check_given("waves", waves));
  TRY(read_points(path, most, sources, waves));
  if (*waves <= most) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s lists %" PRId64 " sources, but there may be %" PRId64, path,
              *waves, most);
}
