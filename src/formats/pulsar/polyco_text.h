/* Reading the words and numbers of the text files that tempo and tempo2 write. */
#ifndef RYLE_FORMATS_PULSAR_POLYCO_TEXT_H
#define RYLE_FORMATS_PULSAR_POLYCO_TEXT_H

#include "core/error.h"
#include "formats/pulsar/polyco.h"

#include <inttypes.h>
#include <stdio.h>

enum { LINE_BYTES = 1024, WORD_BYTES = 64 };

typedef struct {
  const char *path;
  const char *kind; /* what a message says that the file should be */
  FILE *file;
  char text[LINE_BYTES];
  const char *cursor;
  int64_t line;
} polyco_text;

/* Call polyco_text_close whatever the outcome. It adds a failure to read to `status`. */
ryle_status polyco_text_open(polyco_text *in, const char *path, const char *kind);
ryle_status polyco_text_close(polyco_text *in, ryle_status status);

/* Passes over blank lines and comments. */
bool next_line(polyco_text *in);
bool at_line_end(polyco_text *in);

/* `wanted` completes "expected ...". */
static inline ryle_status text_fault(const polyco_text *in, const char *wanted) {
  return FAIL(RYLE_BAD_DATA, "%s, line %" PRId64 ": expected %s, as in %s", in->path, in->line,
              wanted, in->kind);
}

ryle_status read_word(polyco_text *in, const char *wanted, char word[static WORD_BYTES]);
ryle_status read_number(polyco_text *in, const char *wanted, double *value);

/* For numbers with more digits than a double has. Both parts have the number's sign. */
ryle_status read_parts(polyco_text *in, const char *wanted, int64_t *whole, double *fraction);
ryle_status read_mjd(polyco_text *in, const char *wanted, ryle_time *time, double *mjd);

/* Reads one segment of a tempo2 predictor, from the line that has been read on. */
ryle_status read_segment(polyco_text *in, ryle_polyco *polyco, polyco_entry *entry);

/* The file holds one pulsar and one site. */
ryle_status keep_name(const polyco_text *in, const char *noun, const char *word,
                      char name[static WORD_BYTES]);

#endif
