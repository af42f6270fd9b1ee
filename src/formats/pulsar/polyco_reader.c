/* Reads tempo's polyco.dat. An entry is two lines and then its coefficients:
 *
 *   pulsar  date  UTC  middle (MJD)  DM  [Doppler shift  log10 of the fit's rms]
 *   phase  spin (Hz)  site  span (minutes)  coefficients  frequency (MHz)  [orbital phase]
 */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/pulsar/polyco.h"
#include "sky/decimal.h"

#include <errno.h>
#include <stdio.h>

enum { LINE_BYTES = 1024, WORD_BYTES = 64 };
static const char BLANKS[] = " \t\r\n";

typedef struct {
  const char *path;
  FILE *file;
  char text[LINE_BYTES];
  const char *cursor;
  int64_t line;
} polyco_text;

static ryle_status fault(const polyco_text *in, const char *wanted) {
  return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": expected %s, as in tempo's polyco.dat",
              in->path, in->line, wanted);
}

static bool at_line_end(polyco_text *in) {
  in->cursor += strspn(in->cursor, BLANKS);
  return !*in->cursor || *in->cursor == '#';
}

/* Passes over blank lines and comments. */
static bool next_line(polyco_text *in) {
  while (fgets(in->text, sizeof in->text, in->file)) {
    in->line++;
    in->cursor = in->text + (strncmp(in->text, "\xef\xbb\xbf", 3) ? 0 : 3);
    if (!at_line_end(in)) return true;
  }
  in->cursor = "";
  return false;
}

static ryle_status read_word(polyco_text *in, const char *wanted, char word[static WORD_BYTES]) {
  if (at_line_end(in)) return fault(in, wanted);
  size_t length = strcspn(in->cursor, BLANKS);
  if (length >= WORD_BYTES) return fault(in, wanted);
  memcpy(word, in->cursor, length);
  word[length] = 0;
  in->cursor += length;
  return RYLE_OK;
}

/* Fortran writes D for E, and lets a minus sign fill the space between two numbers. */
static ryle_status read_number(polyco_text *in, const char *wanted, double *value) {
  if (at_line_end(in)) return fault(in, wanted);
  char *word = in->text + (in->cursor - in->text);
  for (size_t i = 0; i < strcspn(word, BLANKS); i++)
    if (word[i] == 'D' || word[i] == 'd') word[i] = 'e';
  return read_decimal(&in->cursor, value) ? RYLE_OK : fault(in, wanted);
}

/* For numbers with more digits than a double has. Both parts have the number's sign. */
static ryle_status read_parts(polyco_text *in, const char *wanted, int64_t *whole,
                              double *fraction) {
  char word[WORD_BYTES], *end;
  TRY(read_word(in, wanted, word));
  *whole = strtoll(word, &end, 10);
  *fraction = 0;
  const char *rest = *end || end > word ? end + (end == word && *end == '-') : word;
  if (!strcmp(rest, ".")) rest++;
  if (*rest == '.' && !read_decimal(&rest, fraction)) return fault(in, wanted);
  if (*rest || *fraction >= 1 || fabs((double)*whole) > 1e17) return fault(in, wanted);
  if (*word == '-') *fraction = -*fraction;
  return RYLE_OK;
}

/* `word` starts the file. */
static ryle_status refuse_other_models(const char *path, const char *word) {
  static const char *const parameters[] = {"PSR", "PSRJ", "PSRB", "RAJ", "F0", "MODE"};
  const char *kind = strcmp(word, "ChebyModelSet") ? NULL : "a tempo2 predictor";
  for (int i = 0; i < COUNT_OF(parameters); i++)
    if (!strcmp(word, parameters[i])) kind = "a timing model";
  if (!kind) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA,
              "%s is %s; make a polyco with tempo2 -tempo1 -f PULSAR.par -polyco "
              "\"FIRST_MJD LAST_MJD 60 12 12 SITE MHZ\", and give its polyco_new.dat",
              path, kind);
}

static ryle_status read_first_line(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry) {
  char pulsar[WORD_BYTES], skipped[WORD_BYTES];
  int64_t day;
  double fraction;
  TRY(read_word(in, "a pulsar's name", pulsar));
  TRY(refuse_other_models(in->path, pulsar));
  if (polyco->count && strcmp(pulsar, polyco->pulsar) != 0)
    return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": %s follows %s; keep one pulsar in the file",
                in->path, in->line, pulsar, polyco->pulsar);
  memcpy(polyco->pulsar, pulsar, sizeof polyco->pulsar);
  TRY(read_word(in, "a date after the pulsar's name", skipped));
  TRY(read_word(in, "a time of day after the date", skipped));
  TRY(read_parts(in, "an MJD after the time of day", &day, &fraction));
  if (ryle_time_from_mjd(day, 86400 * fraction, &entry->middle)) return fault(in, "a sound MJD");
  entry->mjd = (double)day + fraction;
  return read_number(in, "a DM after the MJD", &polyco->dm);
}

static ryle_status read_entry(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry) {
  double terms, megahertz;
  *entry = (polyco_entry){0};
  TRY(read_first_line(in, polyco, entry));
  next_line(in);
  TRY(read_parts(in, "a phase", &entry->turns, &entry->fraction));
  TRY(read_number(in, "a spin frequency after the phase", &entry->spin));
  TRY(read_word(in, "a site after the spin frequency", polyco->site));
  TRY(read_number(in, "a span in minutes after the site", &entry->minutes));
  TRY(read_number(in, "the number of coefficients after the span", &terms));
  TRY(read_number(in, "a frequency after the number of coefficients", &megahertz));
  if (polyco->count && 1e6 * megahertz != polyco->frequency)
    return FAIL(RYLE_BAD_DATA,
                "%s, line %" PRId64 ": %.9g MHz follows %.9g; keep one frequency in the file",
                in->path, in->line, megahertz, polyco->frequency / 1e6);
  polyco->frequency = 1e6 * megahertz;
  if (!(entry->spin > 0 && entry->minutes > 0 && entry->minutes < 1e7))
    return fault(in, "a spin frequency and a span above 0");
  if (terms < 1 || terms > RYLE_MAX_PHASE_TERMS || terms != floor(terms))
    return fault(in, "1 to 32 coefficients");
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
  for (int64_t room = 0; next_line(in); polyco->count++) {
    if (polyco->count == room) {
      room = 2 * room + 16;
      polyco_entry *entries = realloc(polyco->entries, (size_t)room * sizeof *entries);
      if (!entries) return OUT_OF_MEMORY();
      polyco->entries = entries;
    }
    TRY(read_entry(in, polyco, &polyco->entries[polyco->count]));
  }
  if (ferror(in->file))
    return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", in->path, strerror(errno));
  if (!polyco->count) return FAIL(RYLE_BAD_DATA, "%s holds no polynomial", in->path);
  qsort(polyco->entries, (size_t)polyco->count, sizeof *polyco->entries, by_time);
  return RYLE_OK;
}

ryle_status ryle_polyco_read(const char *path, ryle_polyco **polyco) {
  TRY(check_given("polyco", polyco));
  *polyco = NULL;
  TRY(check_given("path", path));
  polyco_text in = {.path = path, .file = fopen(path, "rbe")};
  if (!in.file) return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  ryle_polyco *made = calloc(1, sizeof *made);
  ryle_status status = made ? read_entries(&in, made) : OUT_OF_MEMORY();
  fclose(in.file);
  if (status == RYLE_OK)
    *polyco = made;
  else
    ryle_polyco_free(made);
  return status;
}

void ryle_polyco_free(ryle_polyco *polyco) {
  if (polyco) free(polyco->entries);
  free(polyco);
}
