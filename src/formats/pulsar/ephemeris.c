#include "formats/pulsar/ephemeris.h"

#include "core/arguments.h"
#include "formats/pulsar/polyco_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_LINES = 100000 };

/* A polyco's second word is a date, such as 1-Mar-20. */
static bool starts_polynomials(const char *line) {
  char month[4];
  return !strncasecmp(line, "ChebyModel", 10) ||
         (sscanf(line, "%*s %*[0-9]-%3[A-Za-z]-", month) == 1 && strlen(month) == 3);
}

typedef struct {
  char ra[WORD_BYTES], dec[WORD_BYTES];
  bool spins;
} par_facts;

static ryle_status take_parameter(polyco_text *in, ephemeris *model, par_facts *facts) {
  char key[WORD_BYTES];
  TRY(read_word(in, "a parameter's name", key));
  if (!strcasecmp(key, "PSRJ") || (!strcasecmp(key, "PSR") && !*model->name))
    return read_word(in, "a pulsar's name", model->name);
  if (!strcasecmp(key, "PSRB")) return read_word(in, "a pulsar's name", model->old_name);
  if (!strcasecmp(key, "RAJ")) return read_word(in, "a right ascension", facts->ra);
  if (!strcasecmp(key, "DECJ")) return read_word(in, "a declination", facts->dec);
  if (!strcasecmp(key, "DM")) {
    TRY(read_number(in, "a DM", &model->dm));
    /* tempo2 would take what comes before a decimal comma, and say nothing. */
    return model->dm >= 0 && !isgraph((unsigned char)*in->cursor) ? RYLE_OK
                                                                  : text_fault(in, "a DM");
  }
  facts->spins |= !strcasecmp(key, "F0") || !strcasecmp(key, "F") || !strcasecmp(key, "P0") ||
                  !strcasecmp(key, "P");
  return RYLE_OK;
}

static ryle_status read_parameters(polyco_text *in, FILE *copy, ephemeris *model) {
  par_facts facts = {0};
  while (next_line(in)) {
    if (starts_polynomials(in->cursor))
      return FAIL(RYLE_BAD_DATA, "%s is no timing model; give it as `predictor`", in->path);
    if (in->line > MOST_LINES || strlen(in->text) == LINE_BYTES - 1)
      return text_fault(in, "fewer and shorter lines");
    if (*in->cursor == 'C' && isspace((unsigned char)in->cursor[1])) continue;
    fprintf(copy, "%.*s\n", (int)strcspn(in->cursor, "\r\n"), in->cursor);
    TRY(take_parameter(in, model, &facts));
  }
  if (!*model->name) memcpy(model->name, model->old_name, sizeof model->name);
  if (!*model->name || !facts.spins)
    return FAIL(RYLE_BAD_DATA, "%s is no timing model: it has no %s", in->path,
                facts.spins ? "PSRJ" : "F0");
  char pair[2 * WORD_BYTES];
  snprintf(pair, sizeof pair, "%s,%s", facts.ra, facts.dec);
  model->has_direction = strchr(facts.ra, ':') && !ryle_direction_parse(pair, &model->direction);
  return RYLE_OK;
}

ryle_status ephemeris_read(ephemeris *model, const char *path) {
  *model = (ephemeris){.path = path};
  size_t bytes;
  FILE *copy = open_memstream(&model->text, &bytes);
  if (!copy) return OUT_OF_MEMORY();
  polyco_text in;
  ryle_status status = polyco_text_open(&in, path, "a par file");
  status = polyco_text_close(&in, status ? status : read_parameters(&in, copy, model));
  return fclose(copy) && !status ? OUT_OF_MEMORY() : status;
}

void ephemeris_free(ephemeris *model) {
  free(model->text);
  model->text = NULL;
}
