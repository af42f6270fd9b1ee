/* DiFX's .im files: lines of "KEY: value", which give the telescopes, and then each scan's sources
 * and polynomials.
 *
 * DiFX takes a telescope's sample for time t from t - DELAY(t), so DELAY is how early its signal
 * is. It includes the atmosphere, but no clock. SRC 0 is where the telescopes point, and SRC n + 1
 * is phase centre n. */
#include "core/arguments.h"
#include "formats/tables/delay_pieces.h"
#include "sky/decimal.h"

#include <stdio.h>
#include <strings.h>

enum { MOST_TELESCOPES = 1 << 14 };

typedef struct {
  delay_pieces *all;
  int64_t line;
  const char *key, *value;
  bool line_is_whole;
  double interval, day;
  int telescopes;
  const char *names[MOST_TELESCOPES];
  const char *first_centre; /* the name of the file's first */
  int source;               /* the SRC to take from this scan, or -1 */
  ryle_time start;          /* of the present polynomials */
} model_file;

#define LINE_FAULT(self, format, ...)                                                              \
  FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": " format, (self)->all->path, (self)->line, __VA_ARGS__)

/* Each # of the pattern stands for a number. */
static bool key_is(const model_file *self, const char *pattern, int numbers[2]) {
  const char *key = self->key;
  for (; *pattern; pattern++) {
    size_t digits = *pattern == '#' ? strspn(key, "0123456789") : 0;
    if (digits > 0 && digits < 9) {
      *numbers++ = (int)strtol(key, NULL, 10);
      key += digits;
    } else if (*pattern == '#' || *key++ != *pattern) {
      return false;
    }
  }
  return !*key;
}

static ryle_status read_number(const model_file *self, double least, double most, double *number) {
  const char *rest = self->value;
  if (read_decimal(&rest, number) && !*rest && *number >= least && *number <= most) return RYLE_OK;
  return LINE_FAULT(self, "%s is \"%.40s\"; it must be from %g to %g", self->key, self->value,
                    least, most);
}

static ryle_status read_order(model_file *self) {
  double order;
  if (self->all->terms) return LINE_FAULT(self, "%s", "a second model begins; give only one");
  TRY(read_number(self, 0, DELAY_MOST_TERMS - 1, &order));
  self->all->terms = (int64_t)order + 1;
  return RYLE_OK;
}

static ryle_status read_telescope(model_file *self, int number) {
  if (number != self->telescopes || number == MOST_TELESCOPES)
    return LINE_FAULT(self, "telescope %d is out of order", number);
  self->names[self->telescopes++] = self->value;
  return RYLE_OK;
}

static ryle_status read_centre(model_file *self, int number) {
  const char *wanted = self->all->request.source;
  if (!self->first_centre) self->first_centre = self->value;
  if (!strcasecmp(self->value, wanted ? wanted : self->first_centre))
    self->source = number + 1;
  else if (!wanted)
    return LINE_FAULT(self, "there are delays for %.40s and for %.40s; `request.source` picks one",
                      self->first_centre, self->value);
  return RYLE_OK;
}

static ryle_status read_start(model_file *self) {
  double seconds;
  TRY(read_number(self, 0, 1e7, &seconds));
  if (ryle_time_from_mjd((int64_t)self->day, seconds, &self->start) == RYLE_OK) return RYLE_OK;
  return LINE_FAULT(self, "%s", ryle_error());
}

/* Gives -1 for a telescope that the input lacks. */
static int64_t receiver_of(const model_file *self, int telescope) {
  const ryle_delay_request *request = &self->all->request;
  if (!request->names) return telescope < request->receivers ? telescope : -1;
  for (int64_t receiver = 0; receiver < request->receivers; receiver++)
    if (!strcasecmp(request->names[receiver], self->names[telescope])) return receiver;
  return -1;
}

static ryle_status read_delay(model_file *self, int telescope) {
  int64_t terms = self->all->terms, count = 0;
  if (!terms || self->interval == 0 || telescope >= self->telescopes ||
      !ryle_time_is_known(self->start))
    return LINE_FAULT(self, "%s",
                      "this delay has no order, interval, telescope or time to go with it");
  delay_piece piece = {.receiver = receiver_of(self, telescope),
                       .line = self->line,
                       .start = self->start,
                       .stop = ryle_time_add(self->start, self->interval)};
  const char *rest = self->value;
  for (double microseconds; count < terms && read_decimal(&rest, &microseconds); count++) {
    piece.late[count] = -1e-6 * microseconds;
    rest += strspn(rest, " \t");
  }
  if (!self->line_is_whole) return LINE_FAULT(self, "%s", "the file ends within a polynomial");
  if (count < terms || *rest) return LINE_FAULT(self, "a delay must be %" PRId64 " numbers", terms);
  return piece.receiver < 0 ? RYLE_OK : add_piece(self->all, &piece);
}

static ryle_status read_line(model_file *self) {
  const char *wanted = self->all->request.source;
  int numbers[2];
  if (key_is(self, "SRC # ANT # DELAY (us)", numbers))
    return numbers[0] == self->source ? read_delay(self, numbers[1]) : RYLE_OK;
  if (key_is(self, "POLYNOMIAL ORDER", numbers)) return read_order(self);
  if (key_is(self, "INTERVAL (SECS)", numbers))
    return read_number(self, 1e-3, 1e7, &self->interval);
  if (key_is(self, "TELESCOPE # NAME", numbers)) return read_telescope(self, numbers[0]);
  if (key_is(self, "SCAN # PHS CTR # SRC", numbers)) return read_centre(self, numbers[1]);
  if (key_is(self, "SCAN # POLY # MJD", numbers)) return read_number(self, 0, 3e6, &self->day);
  if (key_is(self, "SCAN # POLY # SEC", numbers)) return read_start(self);
  if (key_is(self, "SCAN # POINTING SRC", numbers)) {
    self->source = !wanted || !strcasecmp(self->value, wanted) ? 0 : -1;
    self->start = (ryle_time){0};
  }
  return RYLE_OK;
}

static char *trimmed(char *text) {
  text += strspn(text, " \t");
  for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
    text[--length] = 0;
  return text;
}

static ryle_status check_telescopes(const model_file *self) {
  const ryle_delay_request *request = &self->all->request;
  if (!self->telescopes)
    return FAIL(RYLE_BAD_DATA, "%s has no line TELESCOPE 0 NAME, as an .im file has",
                self->all->path);
  if (!request->names && self->telescopes != request->receivers)
    return FAIL(RYLE_BAD_DATA,
                "%s has %d telescopes, but the input has %" PRId64
                "; a table of `antennas` tells by name which they are",
                self->all->path, self->telescopes, request->receivers);
  for (int64_t receiver = 0; request->names && receiver < request->receivers; receiver++) {
    int found = 0;
    while (found < self->telescopes &&
           strcasecmp(self->names[found], request->names[receiver]) != 0)
      found++;
    if (found == self->telescopes)
      return FAIL(RYLE_BAD_DATA, "%s has no telescope %s, as the table of antennas names one",
                  self->all->path, request->names[receiver]);
  }
  if (self->all->count) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s has no delays for %s", self->all->path,
              text_or(request->source, "any source, as DiFX 2 writes them"));
}

static ryle_status read_lines(model_file *self, char *text) {
  if (!strncmp(text, "\xef\xbb\xbf", 3)) text += 3; /* a byte-order mark */
  while (text) {
    char *value = strsep(&text, "\n"), *key = strsep(&value, ":");
    self->line++;
    if (!value) continue;
    self->line_is_whole = text;
    self->key = trimmed(key);
    self->value = trimmed(value);
    TRY(read_line(self));
  }
  return check_telescopes(self);
}

ryle_status read_difx_model(char *text, delay_pieces *all) {
  model_file *self = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->all = all;
  self->source = -1;
  ryle_status status = read_lines(self, text);
  free(self);
  return status;
}
