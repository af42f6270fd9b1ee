/* A keyword has no type and no length, so a reader stops at the first that it does not know. Only
 * those that sigproc, PRESTO, dspsr, sigpyproc and `your` all take are written. */
#include "formats/sigproc_header.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "formats/creator.h"
#include "sky/sexagesimal.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_TEXT_BYTES = 79, FILTERBANK_DATA = 1 };

static const double DEGREES = 180 / M_PI;

/* Each number has its own name first; the others are tempo's codes, which recorders also use. */
static const struct {
  const char *name;
  int32_t number;
} known[] = {{"Arecibo", 1},  {"Ooty", 2}, {"Nancay", 3},     {"Parkes", 4}, {"Jodrell", 5},
             {"GBT", 6},      {"GMRT", 7}, {"Effelsberg", 8}, {"ATA", 9},    {"SRT", 10},
             {"LOFAR", 11},   {"VLA", 12}, {"CHIME", 20},     {"FAST", 21},  {"MWA", 30},
             {"MeerKAT", 64}, {"AO", 1},   {"NCY", 3},        {"PKS", 4},    {"JB", 5},
             {"GB", 6},       {"EFF", 8}};

const char *sigproc_telescope_name(int32_t number) {
  for (int i = 0; i < COUNT_OF(known); i++)
    if (number == known[i].number) return known[i].name;
  return NULL;
}

static int32_t telescope_number(const char *name) {
  for (int i = 0; name && i < COUNT_OF(known); i++)
    if (!strcasecmp(name, known[i].name)) return known[i].number;
  return 0;
}

static ryle_status put_text(ryle_output *output, const char *text) {
  int32_t length = (int32_t)strnlen(text, MOST_TEXT_BYTES);
  while (length > 1 && (text[length] & 0xc0) == 0x80) length--; /* not within a UTF-8 character */
  TRY(ryle_output_write(output, &length, sizeof length));
  return ryle_output_write(output, text, length);
}

static ryle_status put_integer(ryle_output *output, const char *key, int64_t value) {
  TRY(put_text(output, key));
  return ryle_output_write(output, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static ryle_status put_real(ryle_output *output, const char *key, double value) {
  TRY(put_text(output, key));
  return ryle_output_write(output, &value, sizeof value);
}

static ryle_status put_target(ryle_output *output, const ryle_sigproc_config *config) {
  packed_direction direction =
      pack_direction(config->direction ? *config->direction : (ryle_direction){0, 0});
  TRY(put_text(output, "source_name"));
  TRY(put_text(output, text_or(config->source, "unknown")));
  TRY(put_real(output, "src_raj", direction.ra));
  TRY(put_real(output, "src_dej", direction.dec));
  if (config->azimuth_elevation) {
    TRY(put_real(output, "az_start", config->azimuth_elevation[0] * DEGREES));
    TRY(put_real(output, "za_start", 90 - config->azimuth_elevation[1] * DEGREES));
  }
  if (config->beams > 1) {
    TRY(put_integer(output, "nbeams", config->beams));
    TRY(put_integer(output, "ibeam", config->beam));
  }
  return RYLE_OK;
}

/* The only free text. The DM is printed with a point, whatever the program's locale is. */
static ryle_status put_notes(ryle_output *output, const ryle_sigproc_config *config) {
  char dm[32] = "", notes[MOST_TEXT_BYTES + 1];
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), previous = uselocale(plain);
  if (config->dm) snprintf(dm, sizeof dm, SIGPROC_DM "%.15g", *config->dm);
  uselocale(previous);
  if (plain) freelocale(plain);
  snprintf(notes, sizeof notes, CREATOR "%s%s", dm, config->aligned ? SIGPROC_ALIGNED : "");
  TRY(put_text(output, "rawdatafile"));
  return put_text(output, notes);
}

ryle_status write_sigproc_header(ryle_output *output, const ryle_sigproc_config *config,
                                 double highest, double spacing) {
  double jd[2] = {2400000.5, 0};
  if (ryle_time_is_known(config->start)) TRY(ryle_time_to_jd(config->start, jd));
  TRY(put_text(output, "HEADER_START"));
  TRY(put_notes(output, config));
  TRY(put_integer(output, "telescope_id", telescope_number(config->telescope)));
  TRY(put_integer(output, "machine_id", 0));
  TRY(put_integer(output, "data_type", FILTERBANK_DATA));
  TRY(put_target(output, config));
  TRY(put_real(output, "tstart", jd[0] - 2400000.5 + jd[1]));
  TRY(put_real(output, "tsamp", config->sample_seconds));
  TRY(put_real(output, "fch1", highest / 1e6));
  TRY(put_real(output, "foff", -spacing / 1e6));
  TRY(put_integer(output, "nchans", config->channels));
  TRY(put_integer(output, "nifs", config->parameters));
  TRY(put_integer(output, "nbits", config->bits));
  return put_text(output, "HEADER_END");
}
