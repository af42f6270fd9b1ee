/* Reads tempo's polyco.dat. An entry is two lines and then its coefficients:
 *
 *   pulsar  date  UTC  middle (MJD)  DM  [Doppler shift  log10 of the fit's rms]
 *   phase  spin (Hz)  site  span (minutes)  coefficients  frequency (MHz)  [orbital phase]
 */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/pulsar/polyco_text.h"

#include <stdlib.h>
#include <strings.h>

/* `word` starts the file. */
static ryle_status refuse_timing_model(const char *path, const char *word) {
  static const char *const parameters[] = {"PSR", "PSRJ", "PSRB", "RAJ", "F0", "MODE"};
  for (int i = 0; i < COUNT_OF(parameters); i++)
    if (!strcmp(word, parameters[i]))
      return FAIL(RYLE_BAD_DATA, "%s is a timing model; give it as `par`", path);
  return RYLE_OK;
}

static ryle_status read_first_line(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry) {
  char word[WORD_BYTES];
  TRY(read_word(in, "a pulsar's name", word));
  TRY(refuse_timing_model(in->path, word));
  TRY(keep_name(in, "pulsar", word, polyco->pulsar));
  TRY(read_word(in, "a date after the pulsar's name", word));
  TRY(read_word(in, "a time of day after the date", word));
  TRY(read_mjd(in, "an MJD after the time of day", &entry->middle, &entry->mjd));
  return read_number(in, "a DM after the MJD", &polyco->dm);
}

static ryle_status read_entry(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry) {
  double terms, megahertz;
  char site[WORD_BYTES];
  TRY(read_first_line(in, polyco, entry));
  next_line(in);
  TRY(read_parts(in, "a phase", &entry->turns, &entry->fraction));
  TRY(read_number(in, "a spin frequency after the phase", &entry->spin));
  TRY(read_word(in, "a site after the spin frequency", site));
  TRY(keep_name(in, "site", site, polyco->site));
  TRY(read_number(in, "a span in minutes after the site", &entry->minutes));
  TRY(read_number(in, "the number of coefficients after the span", &terms));
  TRY(read_number(in, "a frequency after the number of coefficients", &megahertz));
  if (polyco->count > 1 && 1e6 * megahertz != polyco->frequency)
    return FAIL(RYLE_BAD_DATA,
                "%s, line %" PRId64 ": %.9g MHz follows %.9g; keep one frequency in the file",
                in->path, in->line, megahertz, polyco->frequency / 1e6);
  polyco->frequency = 1e6 * megahertz;
  if (!(entry->spin > 0 && entry->minutes > 0 && entry->minutes < 1e7))
    return text_fault(in, "a spin frequency and a span above 0");
  if (terms < 1 || terms > RYLE_MAX_PHASE_TERMS || terms != floor(terms))
    return text_fault(in, "1 to 32 coefficients");
  entry->terms = (int)terms;
  for (int k = 0; k < entry->terms; k++) {
    if (k == 0 || at_line_end(in)) next_line(in);
    TRY(read_number(in, "one more coefficient", &entry->coefficients[k]));
  }
  return RYLE_OK;
}

static int by_time(const void *a, const void *b) {
  double later =
      ryle_time_difference(((const polyco_entry *)a)->middle, ((const polyco_entry *)b)->middle);
  return (later > 0) - (later < 0);
}

static ryle_status read_entries(polyco_text *in, ryle_polyco *polyco) {
  bool more = next_line(in), predictor = !strncasecmp(in->cursor, "ChebyModel", 10);
  if (predictor) in->kind = "tempo2's t2pred.dat";
  for (int64_t room = 0; more; more = next_line(in)) {
    if (predictor && !strncasecmp(in->cursor, "ChebyModelSet", 13)) continue;
    if (polyco->count == room) {
      room = 2 * room + 16;
      polyco_entry *entries = realloc(polyco->entries, (size_t)room * sizeof *entries);
      if (!entries) return OUT_OF_MEMORY();
      polyco->entries = entries;
    }
    polyco_entry *entry = memset(&polyco->entries[polyco->count++], 0, sizeof *entry);
    TRY((predictor ? read_segment : read_entry)(in, polyco, entry));
  }
  if (!polyco->count) return FAIL(RYLE_BAD_DATA, "%s holds no polynomial", in->path);
  qsort(polyco->entries, (size_t)polyco->count, sizeof *polyco->entries, by_time);
  for (int64_t i = 1; i < polyco->count; i++) polyco->entries[i - 1].next = &polyco->entries[i];
  return RYLE_OK;
}

ryle_status ryle_polyco_read(const char *path, ryle_polyco **polyco) {
  TRY(check_given("polyco", polyco));
  polyco_text in;
  *polyco = calloc(1, sizeof **polyco);
  if (!*polyco) return OUT_OF_MEMORY();
  ryle_status status = polyco_text_open(&in, path, "tempo's polyco.dat");
  status = polyco_text_close(&in, status ? status : read_entries(&in, *polyco));
  if (status == RYLE_OK) return RYLE_OK;
  ryle_polyco_free(*polyco);
  *polyco = NULL;
  return status;
}

void ryle_polyco_free(ryle_polyco *polyco) {
  for (ryle_polyco *sequel; polyco; polyco = sequel) {
    for (int64_t i = 0; i < polyco->count; i++) {
      if (polyco->entries[i].series) free(polyco->entries[i].series->text);
      free(polyco->entries[i].series);
    }
    sequel = polyco->sequel;
    free(polyco->entries);
    free(polyco);
  }
}
