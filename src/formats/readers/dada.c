/* PSRDADA: a text header of HDR_SIZE bytes, and then samples. */
#include "formats/readers/dada_samples.h"

#include <math.h>

enum { USUAL_HEADER_BYTES = 4096, MOST_JUNK_BYTES = 1 << 20 };

/* The keys that a run of files must agree in. */
static const char *const shared_keys[] = {"NBIT", "NDIM",  "NPOL", "NCHAN",
                                          "NANT", "TSAMP", "FREQ", "BW"};

typedef struct {
  double shared[COUNT_OF(shared_keys)];
  ryle_time epoch;       /* the first header's; OBS_OFFSET counts from it */
  int64_t first_granule; /* since the epoch */
} dada_state;

/* The text ends at the first NUL, if not at the header's end. */
static ryle_status peek_text(source *self, int64_t offset, int64_t bytes, keywords *header) {
  *header = (keywords){0};
  TRY(input_peek(self->input, offset, bytes, &header->text));
  header->text.count = (int64_t)strnlen((const char *)header->text.bytes, header->text.count);
  header->text = without_byte_order_mark(header->text);
  return RYLE_OK;
}

static ryle_status is_header(source *self, int64_t offset, bool *found) {
  static const char *const keys[] = {"HEADER", "HDR_SIZE", "HDR_VERSION", "UTC_START", "OBS_OFFSET",
                                     "TSAMP",  "NBIT",     "NDIM",        "NPOL"};
  keywords header;
  TRY(peek_text(self, offset, USUAL_HEADER_BYTES, &header));
  int count = 0;
  for (int i = 0; i < COUNT_OF(keys); i++) count += has_keyword(header, keys[i]);
  *found = count >= 2;
  /* Samples that happen to have no zero can lie between `offset` and a later header. */
  for (int64_t i = 0; i < min64(header.text.count, 64); i++)
    *found &= header.text.bytes[i] >= ' ' || strchr("\t\r\n", header.text.bytes[i]);
  return RYLE_OK;
}

static ryle_status recognise_dada(source *self, bool *recognised) {
  return is_header(self, 0, recognised);
}

static ryle_status read_header(source *self, int64_t offset, keywords *header, int64_t *bytes) {
  *bytes = 0;
  /* HDR_SIZE may lie beyond the usual size, if the text goes on. */
  for (int64_t size = USUAL_HEADER_BYTES; size <= RYLE_READER_MAX_HEADER_BYTES; size *= 2) {
    TRY(peek_text(self, offset, size, header));
    bool goes_on = header->text.count >= size - 3;
    while (goes_on && header->text.count && header->text.bytes[header->text.count - 1] != '\n')
      header->text.count--;
    TRY(keyword_integer(*header, "HDR_SIZE", 1, RYLE_READER_MAX_HEADER_BYTES, bytes));
    if (*bytes || !goes_on) break;
  }
  if (!*bytes) *bytes = USUAL_HEADER_BYTES;
  return peek_text(self, offset, *bytes, header);
}

/* UTC_START often drops a fraction of a second that MJD_START has, and MJD_START is often rounded.
 * An epoch that is not known is all zeros. */
static ryle_status read_epoch(keywords header, ryle_time *epoch) {
  char utc[TEXT_BYTES], mjd[TEXT_BYTES];
  ryle_time precise = *epoch = (ryle_time){0};
  ryle_status status =
      keyword_text(header, "MJD_START", mjd) ? ryle_time_parse(mjd, &precise) : RYLE_OK;
  if (keyword_text(header, "UTC_START", utc)) status = ryle_time_parse(utc, epoch);
  if (status != RYLE_OK) *epoch = (ryle_time){0};
  double picoseconds = 0, later = ryle_time_difference(precise, *epoch);
  bool has_fraction = strlen(mjd) >= strlen("60000.123456789012") && later > 1e-6 && later < 1;
  keyword_real(header, "PICOSECONDS", &picoseconds);
  if (!ryle_time_is_known(*epoch) || (!epoch->fraction && !picoseconds && has_fraction))
    *epoch = precise;
  else if (fabs(picoseconds) < 1e12)
    *epoch = ryle_time_add(*epoch, 1e-12 * picoseconds);
  return ryle_time_is_known(*epoch) ? RYLE_OK : status;
}

/* The first whole granule at or after OBS_OFFSET, and the bytes before it. */
static ryle_status read_offset(const source *self, keywords header, int64_t *granule,
                               int64_t *skipped) {
  int64_t bytes = 0, step_bits = self->granule_bits * self->rows;
  TRY(keyword_integer(header, "OBS_OFFSET", 0, INT64_C(1) << 56, &bytes));
  *granule = divide_up(8 * bytes, step_bits);
  *skipped = *granule * step_bits / 8 - bytes;
  return RYLE_OK;
}

static ryle_status open_dada(source *self) {
  dada_state *state = self->state;
  bool found;
  TRY(is_header(self, 0, &found));
  if (!found) return expect_junk(self, "PSRDADA");
  keywords header;
  int64_t bytes, skipped;
  TRY(read_header(self, 0, &header, &bytes));
  TRY(describe_dada_samples(self, header));
  if (self->rows > 1) return FAIL(RYLE_INVALID, "--axes must start with time in this format");
  for (int i = 0; i < COUNT_OF(shared_keys); i++)
    keyword_real(header, shared_keys[i], &state->shared[i]);
  double megahertz;
  if (keyword_real(header, "BW", &megahertz))
    set_bandwidth(self, 1e6 * megahertz, max64(1, axis_length(&self->layout, RYLE_CHANNEL)));
  if (keyword_real(header, "FREQ", &megahertz)) set_frequency(self, 1e6 * megahertz);
  TRY(keyword_rate(self, header, "TSAMP", 1e-6));
  keyword_text(header, "TELESCOPE", self->telescope);
  keyword_text(header, "SOURCE", self->target);
  keyword_direction(self, header, "RA", "DEC");
  keyword_feeds(self, header, "BASIS", "RCVR_HAND");
  TRY(read_offset(self, header, &state->first_granule, &skipped));
  ryle_status status = read_epoch(header, &state->epoch);
  if (status != RYLE_OK || ryle_time_is_known(state->epoch))
    set_start(self, status,
              ryle_time_add_samples(state->epoch, state->first_granule * self->granule_times,
                                    self->rate));
  return RYLE_OK;
}

static ryle_status place_in_time(source *self, keywords header, segment *next) {
  const dada_state *state = self->state;
  next->time = self->cursor.end_time;
  if (!has_keyword(header, "OBS_OFFSET")) return RYLE_OK;
  int64_t granule, skipped, epoch_time = 0;
  ryle_time epoch;
  TRY(read_offset(self, header, &granule, &skipped));
  if (read_epoch(header, &epoch) == RYLE_OK && ryle_time_is_known(epoch) &&
      ryle_time_is_known(state->epoch))
    TRY(time_of_seconds(ryle_time_difference(epoch, state->epoch), self->rate, &epoch_time));
  next->time = epoch_time + (granule - state->first_granule) * self->granule_times;
  skipped = max64(0, min64(skipped, next->end - next->offset));
  next->offset += skipped;
  self->cursor.counters.leftover_bytes += skipped;
  return RYLE_OK;
}

/* FILE_SIZE is only what the recorder aimed for. A little that follows it is junk, but much more
 * means that it is stale. */
static ryle_status go_past_file_size(source *self, segment *next, bool *found) {
  int64_t position = self->cursor.position, end = input_file_end(self->input, position);
  int64_t little = min64(next->end - next->offset, MOST_JUNK_BYTES), more;
  TRY(input_available(self->input, position, min64(little, end - position), &more));
  *found = more == little && little > 0;
  if (!*found) return RYLE_OK;
  if (!self->surveying)
    ryle_warn("%s: the data go on past FILE_SIZE, and are all read",
              input_name(self->input, position));
  *next = (segment){.offset = position, .end = end, .time = self->cursor.end_time};
  return RYLE_OK;
}

static ryle_status next_dada_segment(source *self, segment *next, bool *found) {
  const dada_state *state = self->state;
  int64_t position = self->cursor.position, bytes, file_size = 0;
  TRY(is_header(self, position, found));
  if (!*found)
    return at_file_start(self) ? expect_junk(self, "PSRDADA")
                               : go_past_file_size(self, next, found);
  keywords header;
  TRY(read_header(self, position, &header, &bytes));
  TRY(check_unchanged(header, shared_keys, COUNT_OF(shared_keys), state->shared));
  *next = (segment){.offset = position + bytes, .end = input_file_end(self->input, position)};
  /* A size that would cut a sample in two is no end of the data. */
  if (keyword_integer(header, "FILE_SIZE", 0, ENDLESS, &file_size) == RYLE_OK && file_size &&
      8 * file_size % self->granule_bits == 0)
    next->end = min64(next->end, next->offset + file_size);
  return place_in_time(self, header, next);
}

const source_format dada_source = {
    .name = "dada",
    .extensions = {".dada"},
    .state_bytes = sizeof(dada_state),
    .recognise = recognise_dada,
    .open = open_dada,
    .next_segment = next_dada_segment,
};
