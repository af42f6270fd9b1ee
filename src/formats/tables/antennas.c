/* The table of antennas. */
#include "core/arguments.h"
#include "formats/tables/table.h"

#include <locale.h>
#include <math.h>
#include <ryle/correlator.h>
#include <ryle/tables.h>
#include <stdlib.h>

static const double FARTHEST_METRES = 2e7, LONGEST_CABLE_SECONDS = 0.01;

static const table_unit METRES[] = {{"", 1},       {"m", 1},       {"metres", 1},
                                    {"meters", 1}, {"km", 1e3},    {"cm", 1e-2},
                                    {"mm", 1e-3},  {"ft", 0.3048}, {NULL, 0}};

enum { NAME, RECEIVER, EAST, NORTH, UP, X, Y, Z, DELAY, DELAY_X, DELAY_Y, COLUMN_COUNT };

static const table_column COLUMNS[COLUMN_COUNT] = {
    [NAME] = NAME_COLUMN,
    [RECEIVER] = RECEIVER_COLUMN,
    [EAST] = {{"east", "e", "easting"}, METRES},
    [NORTH] = {{"north", "n", "northing"}, METRES},
    [UP] = {{"up", "u", "height"}, METRES},
    [X] = {{"x", "itrfx", "ecefx"}, METRES},
    [Y] = {{"y", "itrfy", "ecefy"}, METRES},
    [Z] = {{"z", "itrfz", "ecefz"}, METRES},
    [DELAY] = {{"delay", "cabledelay"}, TIME_UNITS},
    [DELAY_X] = {{"delayx", "cabledelayx"}, TIME_UNITS},
    [DELAY_Y] = {{"delayy", "cabledelayy"}, TIME_UNITS},
};

typedef struct {
  ryle_antennas view; /* first, so that the caller's pointer is this struct's */
  char **names;
  double *positions, *delays;
  ryle_site site;
} antenna_store;

static bool is_printable_utf8(const char *text) {
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), previous = uselocale(utf8);
  bool valid = mbstowcs(NULL, text, 0) != (size_t)-1;
  uselocale(previous);
  if (utf8) freelocale(utf8);
  for (; *text; text++) valid &= (unsigned char)*text >= ' ' && *text != 0x7f;
  return valid;
}

static ryle_status read_name(const table *rows, antenna_store *store, int64_t receiver) {
  const char *name = table_text(rows, table_has(rows, NAME) ? NAME : RECEIVER);
  if (!*name) return ROW_FAULT(rows, "%s is missing", "name");
  if (!is_printable_utf8(name))
    return ROW_FAULT(rows, "the name \"%s\" is not printable UTF-8; save the table as CSV in UTF-8",
                     name);
  for (int64_t other = 0; other < store->view.count; other++)
    if (store->names[other] && !strcmp(store->names[other], name))
      return ROW_FAULT(rows, "the name \"%s\" is used twice", name);
  store->names[receiver] = strdup(name);
  return store->names[receiver] ? RYLE_OK : OUT_OF_MEMORY();
}

static ryle_status read_position(const table *rows, int first_column, double *position) {
  for (int axis = 0; axis < 3; axis++) {
    TRY(table_number(rows, first_column + axis, &position[axis]));
    if (fabs(position[axis]) > FARTHEST_METRES)
      return ROW_FAULT(rows, "%s is %g m, which is not on the Earth",
                       COLUMNS[first_column + axis].headings[0], position[axis]);
  }
  double radius = hypot(hypot(position[0], position[1]), position[2]);
  if (first_column == EAST || fabs(radius - 6.37e6) < 1e5) return RYLE_OK;
  return ROW_FAULT(rows,
                   "x, y, z lie %g m from the Earth's centre, so they are not ITRF; if they "
                   "are local, call the columns east, north, up",
                   radius);
}

static ryle_status read_delays(const table *rows, double delays[2]) {
  for (int column = DELAY; column <= DELAY_Y; column++) {
    if (!table_has(rows, column)) continue;
    double delay;
    TRY(table_number(rows, column, &delay));
    if (fabs(delay) > LONGEST_CABLE_SECONDS && !*rows->units[column]->name)
      return ROW_FAULT(
          rows, "a delay of %g s is no cable's; give its column a unit, as in delay_ns or delay_s",
          delay);
    if (column != DELAY_Y) delays[0] += delay;
    if (column != DELAY_X) delays[1] += delay;
  }
  return RYLE_OK;
}

static ryle_status read_rows(table *rows, int first_column, antenna_store *store) {
  for (int64_t row = 0; table_next(rows); row++) {
    int64_t receiver = row;
    if (table_has(rows, RECEIVER)) TRY(table_index(rows, RECEIVER, &receiver));
    if (receiver >= rows->rows || store->names[receiver])
      return ROW_FAULT(rows, "receiver is %" PRId64 ", but each of 0 to %" PRId64 " must come once",
                       receiver, rows->rows - 1);
    TRY(read_name(rows, store, receiver));
    TRY(read_position(rows, first_column, store->positions + 3 * receiver));
    TRY(read_delays(rows, store->delays + 2 * receiver));
  }
  return RYLE_OK;
}

/* The centre of a wide array lies underground, so the site gets the antennas' mean height. */
static ryle_status find_centre(antenna_store *store) {
  double centre[3] = {0}, height = 0, count = (double)store->view.count;
  for (int64_t i = 0; i < store->view.count; i++) {
    TRY(ryle_site_from_itrf(store->positions + 3 * i, &store->site));
    height += store->site.height / count;
    for (int axis = 0; axis < 3; axis++) centre[axis] += store->positions[3 * i + axis] / count;
  }
  TRY(ryle_site_from_itrf(centre, &store->site));
  store->site.height = height;
  store->view.site = &store->site;
  return RYLE_OK;
}

static ryle_status make_local(antenna_store *store) {
  if (!store->view.site) TRY(find_centre(store));
  double origin[3];
  TRY(ryle_site_to_itrf(store->site, origin));
  for (int64_t i = 0; i < store->view.count; i++) {
    double *position = store->positions + 3 * i;
    for (int axis = 0; axis < 3; axis++) position[axis] -= origin[axis];
    ryle_itrf_to_enu(store->site, position, position);
  }
  return RYLE_OK;
}

static ryle_status read_antennas(table *rows, antenna_store *store) {
  int first_column = table_has(rows, X) && !table_has(rows, EAST) ? X : EAST;
  if (!table_has(rows, RECEIVER)) TRY(table_require(rows, NAME));
  for (int axis = 0; axis < 3; axis++) TRY(table_require(rows, first_column + axis));
  if (rows->rows > RYLE_MAX_RECEIVERS)
    return FAIL(RYLE_BAD_DATA, "%s has %" PRId64 " antennas; the limit is %d", rows->path,
                rows->rows, RYLE_MAX_RECEIVERS);
  store->names = calloc((size_t)rows->rows, sizeof *store->names);
  store->positions = calloc((size_t)rows->rows, sizeof(double[3]));
  store->delays = calloc((size_t)rows->rows, sizeof(double[2]));
  if (!store->names || !store->positions || !store->delays) return OUT_OF_MEMORY();
  store->view.count = rows->rows;
  store->view.names = (const char *const *)store->names;
  store->view.positions = store->positions;
  if (table_has(rows, DELAY) || table_has(rows, DELAY_X) || table_has(rows, DELAY_Y))
    store->view.delays = store->delays;
  TRY(read_rows(rows, first_column, store));
  return first_column == X ? make_local(store) : RYLE_OK;
}

ryle_status ryle_antennas_read(const char *path, const ryle_site *site, ryle_antennas **antennas) {
  TRY(check_given("antennas", antennas));
  *antennas = NULL;
  antenna_store *store = calloc(1, sizeof *store);
  if (!store) return OUT_OF_MEMORY();
  store->view.size = sizeof store->view;
  if (site) {
    store->site = *site;
    store->view.site = &store->site;
  }
  table *rows;
  ryle_status status = table_open(path, COLUMNS, COLUMN_COUNT, "name,east,north,up", &rows);
  if (status == RYLE_OK) status = read_antennas(rows, store);
  table_close(rows);
  if (status == RYLE_OK)
    *antennas = &store->view;
  else
    ryle_antennas_free(&store->view);
  return status;
}

void ryle_antennas_free(ryle_antennas *antennas) {
  antenna_store *store = (antenna_store *)antennas;
  if (!store) return;
  for (int64_t i = 0; store->names && i < store->view.count; i++) free(store->names[i]);
  free(store->names);
  free(store->positions);
  free(store->delays);
  free(store);
}

static ryle_status write_antennas(ryle_output *output, const ryle_antennas *antennas) {
  TRY(ryle_output_print(output, "name,east,north,up%s\n",
                        antennas->delays ? ",delay_x_s,delay_y_s" : ""));
  for (int64_t i = 0; i < antennas->count; i++) {
    TRY(write_cell(output, antennas->names[i]));
    for (int axis = 0; axis < 3; axis++)
      TRY(ryle_output_print(output, ",%.15g", antennas->positions[3 * i + axis]));
    for (int pol = 0; antennas->delays && pol < 2; pol++)
      TRY(ryle_output_print(output, ",%.15g", antennas->delays[2 * i + pol]));
    TRY(ryle_output_print(output, "\n"));
  }
  return RYLE_OK;
}

ryle_status ryle_antennas_write(const char *path, bool replace, const ryle_antennas *antennas) {
  ryle_antennas ours;
  TRY(take_struct("antennas", antennas, &ours, sizeof ours));
  TRY(check_given("names", ours.names));
  TRY(check_given("positions", ours.positions));
  ryle_output *output;
  TRY(ryle_output_create(path, replace, &output));
  return ryle_output_close(output, write_antennas(output, &ours));
}
