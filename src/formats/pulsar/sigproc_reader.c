/* Reads a sigproc filterbank or time series. */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/pulsar/power_file.h"
#include "formats/pulsar/sigproc_keywords.h"
#include "formats/sigproc_header.h"
#include "sky/decimal.h"
#include "sky/sexagesimal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
  sigproc_keywords keywords;
  FILE *stream;
} sigproc_state;

static int64_t time_bits(const sigproc_keywords *keywords) {
  return (int64_t)keywords->nifs * keywords->nchans * keywords->nbits;
}

static ryle_status describe(const sigproc_keywords *keywords, power_header *header) {
  header->products = keywords->nifs == 4 ? 4 : 1;
  header->detection = keywords->nifs == 4 ? 0 : RYLE_STOKES_I;
  header->channels = keywords->nchans;
  header->channel_width = isnormal(keywords->foff) ? 1e6 * fabs(keywords->foff) : 1e6;
  header->sample_seconds = keywords->tsamp;
  const char *noted = strstr(keywords->rawdatafile, SIGPROC_DM);
  double dm = keywords->refdm;
  if (noted) noted += strlen(SIGPROC_DM);
  if (noted && isnan(dm)) read_decimal(&noted, &dm);
  header->dm = dm > 0 ? dm : 0;
  header->aligned = strstr(keywords->rawdatafile, SIGPROC_ALIGNED);
  header->barycentric = keywords->barycentric;
  header->direction = unpack_direction((packed_direction){keywords->src_raj, keywords->src_dej});
  snprintf(header->source, sizeof header->source, "%.79s", keywords->source_name);
  snprintf(header->telescope, sizeof header->telescope, "%s",
           text_or(sigproc_telescope_name(keywords->telescope_id), ""));
  double day = floor(keywords->tstart);
  if (!isfinite(day) ||
      ryle_time_from_jd((double[]){2400000.5 + day, keywords->tstart - day}, &header->start))
    header->start = (ryle_time){0};
  header->frequencies = calloc((size_t)header->channels, sizeof *header->frequencies);
  if (!header->frequencies) return OUT_OF_MEMORY();
  for (int64_t k = 0; k < header->channels && isfinite(keywords->fch1); k++)
    header->frequencies[k] = 1e6 * (keywords->fch1 + (k ? (double)k * keywords->foff : 0));
  return RYLE_OK;
}

static ryle_status open_sigproc(power_file *file) {
  sigproc_state *state = file->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  const sigproc_keywords *keywords = &state->keywords;
  struct stat facts;
  state->stream = fopen(file->path, "rbe");
  if (!state->stream || fstat(fileno(state->stream), &facts) != 0)
    return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", file->path, strerror(errno));
  TRY(read_sigproc_keywords(file->path, state->stream, &state->keywords));
  int64_t bytes = facts.st_size - keywords->header_bytes;
  file->header.times = bytes * 8 / time_bits(keywords);
  file->spare_bytes = bytes - divide_up(file->header.times * time_bits(keywords), 8);
  file->may_lack = keywords->nbits == 32;
  return describe(keywords, &file->header);
}

static void close_sigproc(power_file *file) {
  sigproc_state *state = file->state;
  if (state && state->stream) fclose(state->stream);
  free(state);
}

/* Integers are unsigned unless the header says otherwise, and fill bytes from the low bit. */
static inline float value_at(const uint8_t *bytes, int64_t index, int bits, bool is_signed) {
  if (bits == 8) return is_signed ? (float)(int8_t)bytes[index] : (float)bytes[index];
  if (bits < 8) return (float)(bytes[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1));
  if (bits == 16) {
    uint16_t code;
    memcpy(&code, bytes + 2 * index, sizeof code);
    return is_signed ? (float)(int16_t)code : (float)code;
  }
  float value;
  memcpy(&value, bytes + 4 * index, sizeof value);
  return value;
}

/* A few times at once, so that both sides of the transpose stay in the cache. */
static void transpose(const sigproc_keywords *keywords, const uint8_t *bytes, int64_t first_value,
                      int64_t times, int64_t stride, float *values) {
  enum { TIMES_TOGETHER = 64 };
  int64_t channels = keywords->nchans, row = keywords->nifs * channels;
  int bits = keywords->nbits;
  bool added = keywords->nifs == 2, is_signed = keywords->is_signed > 0;
#pragma omp parallel for
  for (int64_t first = 0; first < times; first += TIMES_TOGETHER)
    for (int64_t series = 0; series < (added ? channels : row); series++)
      for (int64_t t = first; t < min64(first + TIMES_TOGETHER, times); t++) {
        int64_t index = first_value + t * row + series;
        values[series * stride + t] =
            value_at(bytes, index, bits, is_signed) +
            (added ? value_at(bytes, index + channels, bits, is_signed) : 0);
      }
}

static ryle_status read_sigproc(power_file *file, int64_t time, int64_t times, int64_t stride,
                                float *values) {
  const sigproc_state *state = file->state;
  const sigproc_keywords *keywords = &state->keywords;
  int64_t first_bit = time * time_bits(keywords);
  size_t count = (size_t)divide_up(first_bit % 8 + times * time_bits(keywords), 8);
  uint8_t *bytes = malloc(count);
  if (!bytes) return OUT_OF_MEMORY();
  bool whole = fseeko(state->stream, keywords->header_bytes + first_bit / 8, SEEK_SET) == 0 &&
               fread(bytes, count, 1, state->stream);
  if (whole) transpose(keywords, bytes, first_bit % 8 / keywords->nbits, times, stride, values);
  free(bytes);
  if (whole) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", file->path,
              ferror(state->stream) ? strerror(errno) : "it has become shorter");
}

const power_format sigproc_powers = {"\x0c\0\0\0HEADER_START", 16, open_sigproc, read_sigproc,
                                     close_sigproc};
