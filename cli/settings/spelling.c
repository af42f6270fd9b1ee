#include "settings/spelling.h"

#include <stdio.h>
#include <string.h>

static const char NAME_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_-.";

typedef struct {
  const field *field; /* NULL if the text names none */
  size_t length;
  bool own;
} mention;

static mention quoted_at(const spelling *style, const char *text) {
  if (*text != '`') return (mention){0};
  size_t length = strspn(text + 1, NAME_LETTERS);
  if (!length || text[1 + length] != '`') return (mention){0};
  const field *own = form_meant(style->own, text + 1, length);
  return (mention){own ? own : form_meant(style->others, text + 1, length), length + 2, own};
}

/* The libraries' checks of ranges say "taps is 40" or "kurtosis_times must", with no backticks.
 * Such a word counts only if the user gave that setting. */
static mention bare_at(const spelling *style, const char *message, const char *text) {
  if (text > message && text[-1] != ' ') return (mention){0};
  size_t length = strspn(text, NAME_LETTERS);
  bool is_subject = text == message && !strncmp(text + length, " is ", 4);
  bool is_member = memchr(text, '_', length) && strchr(" ,;", text[length]);
  const field *own = is_subject || is_member ? form_meant(style->own, text, length) : NULL;
  return (mention){own && own->given ? own : NULL, length, true};
}

const field *respell(const spelling *style, const char *message, char spelt[SPELT_BYTES]) {
  enum { ROOM_FOR_A_NAME = 64 };
  const field *blamed = NULL;
  char *end = spelt;
  for (const char *text = message; *text && end < spelt + SPELT_BYTES - ROOM_FOR_A_NAME;) {
    mention found = quoted_at(style, text);
    if (!found.field) found = bare_at(style, message, text);
    if (!found.field) {
      *end++ = *text++;
      continue;
    }
    if (!blamed && found.own && found.field->given) blamed = found.field;
    end +=
        snprintf(end, ROOM_FOR_A_NAME, style->as_keys ? "`%s`" : "--%s", found.field->option->name);
    text += found.length;
  }
  *end = 0;
  return blamed;
}
