/* WAV, RF64 and Wave64, as SDR programs write them: each pair of channels is one receiver's I and
 * Q. libsndfile reads the header, and the samples are then read where they lie. */
#include "formats/readers/source.h"

static ryle_status is_wav_header(source *self, int64_t offset, bool *found) {
  byte_span start;
  TRY(input_peek(self->input, offset, 28, &start));
  const uint8_t *tag = start.bytes;
  *found = start.count == 28 &&
           (memcmp(tag, "riff", 4) == 0 ? !memcmp(tag + 24, "wave", 4)
                                        : !memcmp(tag + 8, "WAVE", 4) &&
                                              (!memcmp(tag, "RIFF", 4) || !memcmp(tag, "RIFX", 4) ||
                                               !memcmp(tag, "RF64", 4)));
  return RYLE_OK;
}

static ryle_status recognise_wav(source *self, bool *recognised) {
  return is_wav_header(self, 0, recognised);
}

#ifdef RYLE_HAVE_SNDFILE

#include "formats/readers/wav_header.h"

#include <ctype.h>

/* A later file's date tells of a gap only if it is this late: it comes from a computer's clock. */
static const double LEAST_GAP_SECONDS = 2;

static ryle_status take_samples(source *self, const wav_header *header) {
  ryle_type given = self->config->type;
  bool pairs = given ? given & RYLE_COMPLEX : header->channels % 2 == 0;
  self->wide = header->wide;
  ryle_format coding = header->coding;
  if (pairs) coding.type = (ryle_type)(coding.type | RYLE_COMPLEX);
  bool same_type =
      !given || given == coding.type || (header->bits == 8 && ryle_type_bits(given) == 8);
  TRY(set_coding(self, coding, 1));
  ryle_layout layout = {
      2, {{.axis = RYLE_TIME}, {RYLE_RECEIVER, max64(1, header->channels / (pairs ? 2 : 1)), 0}}};
  if (self->config->axes) TRY(given_axes(self, &layout));
  TRY(set_layout(self, layout));
  if (!same_type || self->rows > 1 || self->granule_bits != header->channels * header->bits)
    return FAIL(
        RYLE_INVALID,
        "it holds %" PRId64 " channel%s read as %s, which `type` and `axes` must agree with",
        header->channels, header->channels > 1 ? "s" : "", ryle_type_name(header->coding.type));
  if (!given && pairs) self->assumed |= RYLE_FACT_CODING;
  return RYLE_OK;
}

static ryle_status open_wav(source *self) {
  wav_header *header = self->state;
  bool found;
  TRY(is_wav_header(self, 0, &found));
  if (!found) return expect_junk(self, "WAV");
  TRY(read_wav_header(self->input, 0, header));
  TRY(take_samples(self, header));
  self->rate = header->rate;
  self->known |= RYLE_FACT_RATE;
  set_frequency(self, header->frequency);
  if (!ryle_time_is_known(header->start)) return RYLE_OK;
  set_start(self, RYLE_OK, header->start);
  self->assumed |= RYLE_FACT_START; /* some programs write their local time */
  return RYLE_OK;
}

static ryle_status check_like_first(const source *self, const wav_header *header) {
  const wav_header *first = self->state;
  if (header->channels != first->channels || header->bits != first->bits ||
      header->coding.type != first->coding.type || header->coding.order != first->coding.order ||
      header->wide != first->wide || header->rate != first->rate)
    return FAIL(RYLE_BAD_DATA, "its channels, sample type or rate differ from the first file's");
  if (header->frequency == first->frequency || self->config->given & RYLE_FACT_FREQUENCY)
    return RYLE_OK;
  return FAIL(RYLE_UNSUPPORTED,
              "the frequency changes from %.15g to %.15g; `frequency` sets one "
              "for all",
              first->frequency, header->frequency);
}

/* A segment's epoch is its file's date, and its label the time at which that file starts. */
static ryle_status start_file(source *self, segment *next) {
  int64_t position = self->cursor.position, end = input_file_end(self->input, position);
  wav_header header;
  TRY(read_wav_header(self->input, position, &header));
  TRY(check_like_first(self, &header));
  int64_t time = self->cursor.end_time;
  if (ryle_time_is_known(header.start) && ryle_time_is_known(next->epoch)) {
    double seconds = ryle_time_difference(header.start, next->epoch);
    if (seconds < 0) return out_of_order();
    if (seconds - (double)(time - next->label) / self->rate >= LEAST_GAP_SECONDS)
      TRY(time_of_seconds((double)next->label + seconds * self->rate, 1, &time));
  }
  /* A recorder that was cut off leaves a size of 0. */
  int64_t bytes = header.data_bytes ? header.data_bytes : ENDLESS;
  *next = (segment){.offset = min64(end, header.data_offset),
                    .end = min64(end, header.data_offset + bytes),
                    .time = time,
                    .label = time,
                    .epoch = header.start};
  return RYLE_OK;
}

/* Moves over a chunk that follows the samples, such as one of tags. Chunks start at even places. */
static ryle_status skip_chunk(source *self, bool *skipped) {
  int64_t position = self->cursor.position, room = input_file_end(self->input, position) - position;
  byte_span span;
  TRY(input_peek(self->input, position, min64(room, 9), &span));
  int padding = span.count && !span.bytes[0];
  const uint8_t *chunk = span.bytes + padding;
  *skipped = span.count >= 8 + padding;
  for (int i = 0; *skipped && i < 4; i++) *skipped = isalnum(chunk[i]) || chunk[i] == ' ';
  int64_t bytes = *skipped ? padding + 8 + chunk[4] + (chunk[5] << 8) + (chunk[6] << 16) : padding;
  *skipped = *skipped ? !chunk[7] && bytes <= room : span.count == 1 && padding;
  if (*skipped) self->cursor.position += bytes;
  return RYLE_OK;
}

static ryle_status next_wav_segment(source *self, segment *next, bool *found) {
  for (bool at_samples_end = true;; at_samples_end = false) {
    TRY(is_wav_header(self, self->cursor.position, found));
    if (*found) return start_file(self, next);
    if (self->cursor.position >= input_end(self->input)) return RYLE_OK;
    if (at_file_start(self)) return expect_junk(self, "WAV");
    bool skipped;
    TRY(skip_chunk(self, &skipped));
    if (skipped) continue;
    /* Past 4 GiB, the size in a plain WAV header has overflowed. */
    return at_samples_end ? go_past_stated_size(self, "the size in the header", next, found)
                          : RYLE_OK;
  }
}

#else

static ryle_status open_wav(source *self) {
  return FAIL(RYLE_UNSUPPORTED, "WAV needs libsndfile (libsndfile1-dev), and this build lacks it");
}

#endif

const source_format wav_source = {
    .name = "wav",
    .extensions = {".wav", ".rf64", ".w64"},
    .recognise = recognise_wav,
    .open = open_wav,
#ifdef RYLE_HAVE_SNDFILE
    .state_bytes = sizeof(wav_header),
    .next_segment = next_wav_segment,
#endif
};
