#include "formats/pulsar/sigproc_reader.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "formats/sigproc_header.h"
#include "sky/sexagesimal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* An MJD in a double is good to 0.6 microseconds. */
static const double TSTART_SECONDS = 2e-6;

static int64_t time_bits(const sigproc_keywords *keywords) {
  return (int64_t)keywords->nifs * keywords->nchans * keywords->nbits;
}

/* `spare` gets the bytes after the last whole sample. */
static ryle_status open_file(sigproc_reader *reader, int64_t index, sigproc_keywords *keywords,
                             int64_t *spare) {
  const char *path = reader->paths[index];
  TRY(check_given("a path", path));
  sigproc_reader_close(reader);
  struct stat facts;
  reader->file = fopen(path, "rbe");
  if (!reader->file || fstat(fileno(reader->file), &facts) != 0)
    return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  TRY(read_sigproc_keywords(path, reader->file, keywords));
  int64_t bytes = facts.st_size - keywords->header_bytes;
  reader->file_times = bytes * 8 / time_bits(keywords);
  reader->file_time = 0;
  reader->header_bytes = keywords->header_bytes;
  reader->next_path = index + 1;
  *spare = bytes - divide_up(reader->file_times * time_bits(keywords), 8);
  return RYLE_OK;
}

static bool same_number(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

static ryle_status check_sequel(const char *path, const sigproc_keywords *first,
                                const sigproc_keywords *next, int64_t times_before) {
  if (next->nchans != first->nchans || next->nifs != first->nifs || next->nbits != first->nbits ||
      next->is_signed != first->is_signed || next->tsamp != first->tsamp ||
      !same_number(next->fch1, first->fch1) || !same_number(next->foff, first->foff))
    return FAIL(RYLE_BAD_DATA, "%s has other channels or samples than the first file", path);
  double gap = 86400 * (next->tstart - first->tstart) - (double)times_before * first->tsamp;
  if (!(fabs(gap) > first->tsamp / 2 + TSTART_SECONDS)) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s starts %g s %s the end of the file before it", path, fabs(gap),
              gap > 0 ? "after" : "before");
}

static ryle_status survey(sigproc_reader *reader, int64_t *total) {
  for (int64_t index = 0; index < reader->path_count; index++) {
    sigproc_keywords keywords;
    int64_t spare;
    TRY(open_file(reader, index, &keywords, &spare));
    if (index == 0) reader->keywords = keywords;
    TRY(check_sequel(reader->paths[index], &reader->keywords, &keywords, *total));
    if (spare)
      ryle_warn("%s ends with %" PRId64 " bytes that make no whole sample", reader->paths[index],
                spare);
    *total += reader->file_times;
  }
  reader->next_path = reader->file_times = 0;
  return RYLE_OK;
}

ryle_status sigproc_reader_open(sigproc_reader *reader, const ryle_sigproc_input *input) {
  *reader = (sigproc_reader){.paths = input->paths, .path_count = input->path_count};
  const sigproc_keywords *keywords = &reader->keywords;
  int64_t total = 0;
  TRY(check_given("paths", input->paths));
  TRY(check_range("path_count", input->path_count, 1, INT32_MAX));
  TRY(survey(reader, &total));
  double first = (double)input->first_time + round(input->skip / keywords->tsamp);
  double times = (double)input->times + round(input->duration / keywords->tsamp);
  if (!total) return FAIL(RYLE_BAD_DATA, "%s holds no whole sample", input->paths[0]);
  if (!(first >= 0 && first < (double)total && times >= 0) || (input->duration > 0 && times == 0))
    return FAIL(RYLE_INVALID, "the selection holds none of the %" PRId64 " samples of %g s", total,
                keywords->tsamp);
  reader->first_time = (int64_t)first;
  reader->times = (int64_t)fmin((double)total - first, times > 0 ? times : INFINITY);
  reader->products = keywords->nifs == 4 ? 4 : 1;
  reader->direction = unpack_direction((packed_direction){keywords->src_raj, keywords->src_dej});
  reader->aligned = strstr(keywords->rawdatafile, SIGPROC_ALIGNED);
  double day = floor(keywords->tstart);
  if (isfinite(day) &&
      !ryle_time_from_jd((double[]){2400000.5 + day, keywords->tstart - day}, &reader->start))
    reader->start = ryle_time_add(reader->start, first * keywords->tsamp);
  return RYLE_OK;
}

void sigproc_reader_close(sigproc_reader *reader) {
  if (reader->file) fclose(reader->file);
  reader->file = NULL;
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

static ryle_status read_from_file(sigproc_reader *reader, int64_t times, int64_t stride,
                                  float *values) {
  int64_t first_bit = reader->file_time * time_bits(&reader->keywords);
  size_t count = (size_t)divide_up(first_bit % 8 + times * time_bits(&reader->keywords), 8);
  uint8_t *bytes = malloc(count);
  if (!bytes) return OUT_OF_MEMORY();
  bool whole = fseeko(reader->file, reader->header_bytes + first_bit / 8, SEEK_SET) == 0 &&
               fread(bytes, count, 1, reader->file);
  if (whole)
    transpose(&reader->keywords, bytes, first_bit % 8 / reader->keywords.nbits, times, stride,
              values);
  free(bytes);
  if (whole) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", reader->paths[reader->next_path - 1],
              ferror(reader->file) ? strerror(errno) : "it has become shorter");
}

static int64_t flag_faults(const sigproc_reader *reader, int64_t times, int64_t stride,
                           const float *values, uint8_t *flags) {
  int64_t channels = reader->keywords.nchans, count = 0;
  for (int64_t channel = 0; channel < channels; channel++)
    for (int64_t t = 0; t < times; t++) {
      bool finite = true;
      for (int64_t product = 0; product < reader->products; product++)
        finite &= isfinite(values[(product * channels + channel) * stride + t]) != 0;
      count += flags[channel * stride + t] = !finite;
    }
  return count;
}

ryle_status sigproc_reader_read(sigproc_reader *reader, int64_t times, int64_t stride,
                                float *values, uint8_t *flags, int64_t *flagged) {
  for (int64_t filled = 0; filled < times;) {
    if (reader->file_time == reader->file_times) {
      sigproc_keywords keywords;
      int64_t spare;
      if (reader->next_path == reader->path_count)
        return FAIL(RYLE_IO_FAILED, "%s has become shorter", reader->paths[reader->next_path - 1]);
      TRY(open_file(reader, reader->next_path, &keywords, &spare));
      continue;
    }
    int64_t unwanted = reader->first_time - reader->passed,
            left = reader->file_times - reader->file_time;
    int64_t count = min64(left, unwanted > 0 ? unwanted : times - filled);
    if (unwanted <= 0) {
      TRY(read_from_file(reader, count, stride, values + filled));
      filled += count;
    }
    reader->file_time += count;
    reader->passed += count;
  }
  *flagged = reader->keywords.nbits == 32 ? flag_faults(reader, times, stride, values, flags) : 0;
  return RYLE_OK;
}
