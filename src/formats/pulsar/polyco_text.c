#include "formats/pulsar/polyco_text.h"

#include "core/arguments.h"
#include "sky/decimal.h"

#include <errno.h>

static const char BLANKS[] = " \t\r\n";

ryle_status polyco_text_open(polyco_text *in, const char *path, const char *kind) {
  *in = (polyco_text){.path = path, .kind = kind, .cursor = ""};
  TRY(check_given("path", path));
  in->file = fopen(path, "rbe");
  return in->file ? RYLE_OK : FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
}

ryle_status polyco_text_close(polyco_text *in, ryle_status status) {
  if (!in->file) return status;
  if (ferror(in->file))
    status = FAIL(RYLE_IO_FAILED, "cannot read %s: %s", in->path, strerror(errno));
  fclose(in->file);
  return status;
}

bool at_line_end(polyco_text *in) {
  in->cursor += strspn(in->cursor, BLANKS);
  return !*in->cursor || *in->cursor == '#';
}

bool next_line(polyco_text *in) {
  while (fgets(in->text, sizeof in->text, in->file)) {
    in->line++;
    in->cursor = in->text + (strncmp(in->text, "\xef\xbb\xbf", 3) ? 0 : 3);
    if (!at_line_end(in)) return true;
  }
  in->cursor = "";
  return false;
}

ryle_status read_word(polyco_text *in, const char *wanted, char word[static WORD_BYTES]) {
  if (at_line_end(in)) return text_fault(in, wanted);
  size_t length = strcspn(in->cursor, BLANKS);
  if (length >= WORD_BYTES) return text_fault(in, wanted);
  memcpy(word, in->cursor, length);
  word[length] = 0;
  in->cursor += length;
  return RYLE_OK;
}

/* Fortran writes D for E, and lets a minus sign fill the space between two numbers. */
ryle_status read_number(polyco_text *in, const char *wanted, double *value) {
  if (at_line_end(in)) return text_fault(in, wanted);
  char *word = in->text + (in->cursor - in->text);
  for (size_t i = 0; i < strcspn(word, BLANKS); i++)
    if (word[i] == 'D' || word[i] == 'd') word[i] = 'e';
  return read_decimal(&in->cursor, value) ? RYLE_OK : text_fault(in, wanted);
}

ryle_status read_parts(polyco_text *in, const char *wanted, int64_t *whole, double *fraction) {
  char word[WORD_BYTES], *end;
  TRY(read_word(in, wanted, word));
  *whole = strtoll(word, &end, 10);
  *fraction = 0;
  const char *rest = *end || end > word ? end + (end == word && *end == '-') : word;
  if (!strcmp(rest, ".")) rest++;
  if (*rest == '.' && !read_decimal(&rest, fraction)) return text_fault(in, wanted);
  if (*rest || *fraction >= 1 || fabs((double)*whole) > 1e17) return text_fault(in, wanted);
  if (*word == '-') *fraction = -*fraction;
  return RYLE_OK;
}

ryle_status read_mjd(polyco_text *in, const char *wanted, ryle_time *time, double *mjd) {
  int64_t day;
  double fraction;
  TRY(read_parts(in, wanted, &day, &fraction));
  *mjd = (double)day + fraction;
  return ryle_time_from_mjd(day, 86400 * fraction, time) ? text_fault(in, "a sound MJD") : RYLE_OK;
}

ryle_status keep_name(const polyco_text *in, const char *noun, const char *word,
                      char name[static WORD_BYTES]) {
  if (*name && strcmp(word, name) != 0)
    return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": %s follows %s; keep one %s in the file",
                in->path, in->line, word, name, noun);
  snprintf(name, WORD_BYTES, "%s", word);
  return RYLE_OK;
}
