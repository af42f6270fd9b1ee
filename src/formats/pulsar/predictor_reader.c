/* Reads a segment of tempo2's t2pred.dat:
 *
 *   ChebyModel BEGIN
 *   PSRNAME, SITENAME, TIME_RANGE (MJDs), FREQ_RANGE (MHz), DISPERSION_CONSTANT, NCOEFF_TIME and
 *   NCOEFF_FREQ, each on its line
 *   COEFFS, once for each order in time; three numbers fill a line
 *   ChebyModel END
 */
#include "core/arguments.h"
#include "formats/pulsar/polyco_text.h"

#include <ryle/dedisperser.h>

#include <locale.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_FREQUENCY_TERMS = 64 };

typedef struct {
  polyco_text *in;
  FILE *copy; /* gets the lines */
  locale_t plain;
} segment_text;

static void advance(const segment_text *text) {
  if (next_line(text->in))
    fprintf(text->copy, "%.*s\n", (int)strcspn(text->in->cursor, "#\r\n"), text->in->cursor);
}

static ryle_status expect(polyco_text *in, const char *wanted) {
  char word[WORD_BYTES];
  TRY(read_word(in, wanted, word));
  return strcasecmp(word, wanted) ? text_fault(in, wanted) : RYLE_OK;
}

static ryle_status next_key(const segment_text *text, const char *key) {
  advance(text);
  return expect(text->in, key);
}

static ryle_status read_long(const segment_text *text, long double *value) {
  char word[WORD_BYTES], *end;
  TRY(read_word(text->in, "a number", word));
  *value = strtold_l(word, &end, text->plain);
  return *end || !(fabsl(*value) < 1e17L) ? text_fault(text->in, "a number") : RYLE_OK;
}

static ryle_status read_terms(const segment_text *text, const char *key, int least, int most,
                              int *terms) {
  double value;
  char wanted[WORD_BYTES];
  snprintf(wanted, sizeof wanted, "%d to %d coefficients", least, most);
  TRY(next_key(text, key));
  TRY(read_number(text->in, wanted, &value));
  if (value < least || value > most || value != floor(value)) return text_fault(text->in, wanted);
  *terms = (int)value;
  return RYLE_OK;
}

static ryle_status read_names(const segment_text *text, ryle_polyco *polyco) {
  char word[WORD_BYTES];
  TRY(next_key(text, "PSRNAME"));
  TRY(read_word(text->in, "a pulsar's name", word));
  TRY(keep_name(text->in, "pulsar", word, polyco->pulsar));
  TRY(next_key(text, "SITENAME"));
  TRY(read_word(text->in, "a site", word));
  return keep_name(text->in, "site", word, polyco->site);
}

static ryle_status read_ranges(const segment_text *text, polyco_entry *entry, double band[2]) {
  ryle_time ends[2];
  TRY(next_key(text, "TIME_RANGE"));
  for (int i = 0; i < 2; i++) TRY(read_mjd(text->in, "two MJDs", &ends[i], &entry->mjd));
  double seconds = ryle_time_difference(ends[1], ends[0]);
  if (!(seconds > 1e-3)) return text_fault(text->in, "two MJDs, the earlier first");
  entry->middle = ryle_time_add(ends[0], seconds / 2);
  entry->minutes = seconds / 60;
  TRY(next_key(text, "FREQ_RANGE"));
  for (int i = 0; i < 2; i++) TRY(read_number(text->in, "two frequencies", &band[i]));
  bool sound = fmin(band[0], band[1]) > 0 && fmax(band[0], band[1]) < 1e12 && band[0] != band[1];
  return sound ? RYLE_OK : text_fault(text->in, "two different frequencies above 0");
}

static ryle_status read_series(const segment_text *text, polyco_entry *entry) {
  double band[2];
  long double dispersion;
  int width;
  TRY(read_ranges(text, entry, band));
  TRY(next_key(text, "DISPERSION_CONSTANT"));
  TRY(read_long(text, &dispersion));
  TRY(read_terms(text, "NCOEFF_TIME", 2, RYLE_MAX_PHASE_TERMS, &entry->terms));
  TRY(read_terms(text, "NCOEFF_FREQ", 1, MOST_FREQUENCY_TERMS, &width));
  chebyshev_series *series = entry->series =
      calloc(1, sizeof *series + (size_t)(entry->terms * width) * sizeof *series->terms);
  if (!series) return OUT_OF_MEMORY();
  *series = (chebyshev_series){1e6 * band[0], 1e6 * band[1], dispersion, width, NULL};
  for (int row = 0; row < entry->terms; row++) {
    TRY(next_key(text, "COEFFS"));
    for (int j = 0; j < width; j++) {
      if (at_line_end(text->in)) advance(text);
      TRY(read_long(text, &series->terms[row * width + j]));
      series->terms[row * width + j] /= (row ? 1 : 2) * (j ? 1 : 2);
    }
    if (width > 3 && width % 3 == 0) fputc('\n', text->copy); /* tempo2's reader skips a line */
  }
  entry->turns = (int64_t)series->terms[0];
  return RYLE_OK;
}

/* The first segment's band and DM are the predictor's. */
static void describe(ryle_polyco *polyco, const polyco_entry *entry) {
  double coefficients[RYLE_MAX_PHASE_TERMS];
  polyco->frequency = (entry->series->low + entry->series->high) / 2;
  polyco_at_frequency(entry, polyco->frequency, coefficients);
  double dm = -1e12 * (double)entry->series->dispersion / RYLE_DISPERSION / coefficients[1];
  polyco->dm = dm > 0 && isfinite(dm) ? dm : 0;
}

static ryle_status read_lines(const segment_text *text, ryle_polyco *polyco, polyco_entry *entry) {
  TRY(expect(text->in, "ChebyModel"));
  TRY(expect(text->in, "BEGIN"));
  fputs("ChebyModel BEGIN\n", text->copy);
  TRY(read_names(text, polyco));
  TRY(read_series(text, entry));
  TRY(next_key(text, "ChebyModel"));
  TRY(expect(text->in, "END"));
  if (polyco->count == 1) describe(polyco, entry);
  if (polyco->frequency == (entry->series->low + entry->series->high) / 2) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": the band changes; keep one band in the file",
              text->in->path, text->in->line);
}

ryle_status read_segment(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry) {
  char *lines = NULL;
  size_t bytes;
  segment_text text = {in, open_memstream(&lines, &bytes),
                       newlocale(LC_ALL_MASK, "C", (locale_t)0)};
  ryle_status status = text.copy && text.plain ? read_lines(&text, polyco, entry) : OUT_OF_MEMORY();
  if (text.copy && fclose(text.copy) && !status) status = OUT_OF_MEMORY();
  if (text.plain) freelocale(text.plain);
  if (status)
    free(lines);
  else
    entry->series->text = lines;
  return status;
}
