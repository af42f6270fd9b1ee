#include "formats/readers/wav_header.h"

#ifdef RYLE_HAVE_SNDFILE

#include "sky/decimal.h"

#include <sndfile.h>
#include <stdio.h>

/* libsndfile sees one file of the input. It looks for chunks behind the samples too, which a pipe
 * cannot show it. */
typedef struct {
  byte_input *input;
  int64_t start, length, readable, position;
} file_view;

static sf_count_t view_length(void *view) { return ((file_view *)view)->length; }
static sf_count_t view_position(void *view) { return ((file_view *)view)->position; }

static sf_count_t seek_in_view(sf_count_t offset, int whence, void *context) {
  file_view *view = context;
  int64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? view->position : view->length;
  return view->position = max64(0, min64(ENDLESS, origin + min64(offset, ENDLESS)));
}

static sf_count_t read_from_view(void *target, sf_count_t count, void *context) {
  file_view *view = context;
  byte_span span;
  if (!count) return 0;
  count = min64(count, view->readable - view->position);
  if (count <= 0 || input_peek(view->input, view->start + view->position, count, &span) != RYLE_OK)
    span = (byte_span){target, 0};
  memmove(target, span.bytes, (size_t)span.count);
  /* Nothing more will come, and libsndfile stops at a file's end. */
  view->position = span.count ? view->position + span.count : view->length;
  return span.count;
}

static int64_t number_at(const uint8_t *bytes, int index) {
  return bytes[2 * index] | bytes[2 * index + 1] << 8;
}

/* SpectraVue's form: the start and the stop as Windows keeps times, in 16-bit numbers, and then the
 * frequency in two more. */
static void read_binary_auxi(const uint8_t *chunk, wav_header *header) {
  enum { YEAR, MONTH, DAY = 3, HOUR, MINUTE, SECOND, MILLISECOND, FREQUENCY = 16 };
  header->frequency = (double)(number_at(chunk, FREQUENCY) | number_at(chunk, FREQUENCY + 1) << 16);
  int64_t seconds =
      3600 * number_at(chunk, HOUR) + 60 * number_at(chunk, MINUTE) + number_at(chunk, SECOND);
  if (seconds <= 86400 &&
      ryle_time_from_date((int)number_at(chunk, YEAR), (int)number_at(chunk, MONTH),
                          (int)number_at(chunk, DAY), (double)seconds, &header->start) == RYLE_OK)
    header->start = ryle_time_add(header->start, (double)number_at(chunk, MILLISECOND) / 1000);
  else
    header->start = (ryle_time){0};
}

static double attribute(const char *xml, const char *opening) {
  const char *text = strstr(xml, opening);
  double value;
  if (text) text += strlen(opening);
  return text && read_decimal(&text, &value) && value > 0 && value < 1e12 ? value : 0;
}

/* SDR Console's form is XML, in UTF-16. */
static void read_xml_auxi(char *chunk, size_t bytes, wav_header *header) {
  size_t length = 0;
  for (size_t i = 0; i < bytes; i++)
    if (chunk[i]) chunk[length++] = chunk[i];
  chunk[length] = 0;
  header->frequency = attribute(chunk, " RadioCenterFreq=\"");
  int64_t seconds = (int64_t)attribute(chunk, " UTCSeconds=\"");
  if (ryle_time_from_unix(seconds, 0, &header->start) != RYLE_OK) header->start = (ryle_time){0};
}

static void read_auxi(SNDFILE *file, wav_header *header) {
  enum { LEAST_BYTES = 36, MOST_BYTES = 8192 };
  char chunk[MOST_BYTES + 1] = {0};
  SF_CHUNK_INFO auxi = {.id = "auxi", .id_size = 4};
  SF_CHUNK_ITERATOR *place = sf_get_chunk_iterator(file, &auxi);
  if (!place || sf_get_chunk_size(place, &auxi) || auxi.datalen < LEAST_BYTES) return;
  auxi.datalen = (unsigned)min64(auxi.datalen, MOST_BYTES);
  auxi.data = chunk;
  if (sf_get_chunk_data(place, &auxi)) return;
  if (*chunk == '<' || (uint8_t)*chunk == 0xff)
    read_xml_auxi(chunk, auxi.datalen, header);
  else
    read_binary_auxi((const uint8_t *)chunk, header);
}

static ryle_status take_format(SNDFILE *file, const SF_INFO *info, wav_header *header) {
  static const struct {
    int subtype, bits;
    ryle_type type;
    wide_type wide;
  } codings[] = {
      {SF_FORMAT_PCM_U8, 8, RYLE_U8, NOT_WIDE},   {SF_FORMAT_PCM_16, 16, RYLE_I16, NOT_WIDE},
      {SF_FORMAT_PCM_24, 24, RYLE_F32, WIDE_I24}, {SF_FORMAT_PCM_32, 32, RYLE_F32, WIDE_I32},
      {SF_FORMAT_FLOAT, 32, RYLE_F32, NOT_WIDE},  {SF_FORMAT_DOUBLE, 64, RYLE_F32, WIDE_F64},
  };
  SF_FORMAT_INFO subtype = {.format = info->format & SF_FORMAT_SUBMASK};
  for (int i = 0; i < COUNT_OF(codings); i++) {
    if (codings[i].subtype != subtype.format) continue;
    bool swapped = (info->format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG && codings[i].bits > 8;
    int64_t frame_bytes = (int64_t)info->channels * codings[i].bits / 8;
    *header = (wav_header){
        .channels = info->channels,
        .bits = codings[i].bits,
        .coding = {.type = codings[i].type, .order = swapped ? RYLE_BIG_ENDIAN : 0},
        .wide = codings[i].wide,
        .rate = info->samplerate,
        .data_bytes = max64(0, min64(info->frames, ENDLESS / frame_bytes)) * frame_bytes};
    return RYLE_OK;
  }
  sf_command(file, SFC_GET_FORMAT_INFO, &subtype, sizeof subtype);
  return FAIL(RYLE_UNSUPPORTED, "its samples are coded as %s, not as integers or floats",
              subtype.name ? subtype.name : "something unknown");
}

ryle_status read_wav_header(byte_input *input, int64_t offset, wav_header *header) {
  enum { PIPE_HEADER_BYTES = 64 << 10 };
  int64_t length = input_file_end(input, offset) - offset;
  file_view view = {input, offset, length, input_is_pipe(input) ? PIPE_HEADER_BYTES : length, 0};
  SF_VIRTUAL_IO access = {view_length, seek_in_view, read_from_view, NULL, view_position};
  SF_INFO info = {0};
  SNDFILE *file = sf_open_virtual(&access, SFM_READ, &info, &view);
  if (!file) return FAIL(RYLE_BAD_DATA, "its WAV header is unusable: %s", sf_strerror(NULL));
  ryle_status status = take_format(file, &info, header);
  if (status == RYLE_OK) {
    sf_seek(file, 0, SEEK_SET);
    header->data_offset = offset + view.position;
    read_auxi(file, header);
  }
  sf_close(file);
  return status;
}

#endif
