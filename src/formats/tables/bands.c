/* The table that gives each recorded channel its frequency, sideband and polarisation. */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/tables/table.h"

#include <ryle/bands.h>
#include <stdlib.h>
#include <strings.h>

/* Other programs take megahertz, and no receiver works at a few kilohertz. */
static const double LEAST_UNITLESS = 1e6;

static const table_unit COUNT[] = {{"", 1}, {NULL, 0}};
static const table_unit HERTZ[] = {{"", 1},      {"hz", 1},    {"khz", 1e3},
                                   {"mhz", 1e6}, {"ghz", 1e9}, {NULL, 0}};

enum { CHANNEL, FREQUENCY, SIDEBAND, POL };

static const table_column COLUMNS[] = {
    {{"channel", "chan"}, COUNT},
    {{"frequency", "freq", "centre", "center", "centrefrequency", "centerfrequency"}, HERTZ},
    {{"sideband", "sb"}, NULL},
    {{"pol", "polarization", "polarisation", "feed"}, NULL}};

typedef struct {
  ryle_bands view; /* first, so that the caller's pointer is this struct's */
  ryle_band rows[];
} band_store;

static ryle_status read_frequency(const table *rows, double *hertz) {
  TRY(table_number(rows, FREQUENCY, hertz));
  if (!(*hertz > 0 && *hertz < 1e18))
    return ROW_FAULT(rows, "frequency is %g Hz; it must be that on the sky", *hertz);
  if (*hertz >= LEAST_UNITLESS || *rows->units[FREQUENCY]->name ||
      strpbrk(table_text(rows, FREQUENCY), "zZ"))
    return RYLE_OK;
  return ROW_FAULT(rows,
                   "frequency is %g Hz; give its column a unit, as in frequency_MHz or "
                   "frequency_Hz",
                   *hertz);
}

static ryle_status read_sideband(const table *rows, ryle_sideband *sideband) {
  static const char *const spellings[] = {"upper", "lower", "usb", "lsb", "u", "l"};
  const char *text = table_text(rows, SIDEBAND);
  for (int i = 0; i < COUNT_OF(spellings); i++)
    if (!strcasecmp(text, spellings[i])) {
      *sideband = i % 2 ? RYLE_LOWER_SIDEBAND : RYLE_UPPER_SIDEBAND;
      return RYLE_OK;
    }
  return ROW_FAULT(rows, "sideband is \"%s\"; it must be upper or lower", text);
}

static ryle_status read_pol(const table *rows, bool first_row, ryle_bands *bands, int32_t *pol) {
  static const struct {
    const char *spellings[2], *feeds;
  } kinds[] = {{{"x", "y"}, "xy"},
               {{"h", "v"}, "xy"},
               {{"r", "l"}, "rl"},
               {{"rcp", "lcp"}, "rl"},
               {{"0", "1"}, NULL}};
  const char *text = table_text(rows, POL);
  for (int i = 0; i < 2 * COUNT_OF(kinds); i++) {
    const char *feeds = kinds[i / 2].feeds;
    if (strcasecmp(text, kinds[i / 2].spellings[i % 2]) != 0) continue;
    if (!first_row && strcmp(text_or(feeds, ""), text_or(bands->feeds, "")) != 0)
      return ROW_FAULT(rows, "pol is \"%s\", but earlier rows have another kind of feed", text);
    bands->feeds = feeds;
    *pol = i % 2;
    return RYLE_OK;
  }
  return ROW_FAULT(rows, "pol is \"%s\"; it must be x or y, r or l, or 0 or 1", text);
}

static ryle_status read_rows(table *rows, band_store **made) {
  for (int column = CHANNEL; column <= SIDEBAND; column++) TRY(table_require(rows, column));
  band_store *store = *made = calloc(1, sizeof *store + (size_t)rows->rows * sizeof(ryle_band));
  if (!store) return OUT_OF_MEMORY();
  store->view = (ryle_bands){.size = sizeof store->view, .count = rows->rows, .rows = store->rows};
  for (ryle_band *band = store->rows; table_next(rows); band++) {
    TRY(table_index(rows, CHANNEL, &band->channel));
    TRY(read_frequency(rows, &band->frequency));
    TRY(read_sideband(rows, &band->sideband));
    if (table_has(rows, POL)) TRY(read_pol(rows, band == store->rows, &store->view, &band->pol));
  }
  return RYLE_OK;
}

ryle_status ryle_bands_read(const char *path, ryle_bands **bands) {
  TRY(check_given("bands", bands));
  *bands = NULL;
  table *rows;
  band_store *store = NULL;
  ryle_status status =
      table_open(path, COLUMNS, COUNT_OF(COLUMNS), "channel,frequency_MHz,sideband", &rows);
  if (status == RYLE_OK) status = read_rows(rows, &store);
  table_close(rows);
  if (status == RYLE_OK)
    *bands = &store->view;
  else
    free(store);
  return status;
}

void ryle_bands_free(ryle_bands *bands) { free(bands); }
