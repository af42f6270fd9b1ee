#include "formats/pulsar/power_reader.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "formats/pulsar/power_file.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const power_format *const formats[] = {&sigproc_powers, &psrfits_powers};

/* An MJD in a double is good to 0.6 microseconds. */
static const double START_SECONDS = 2e-6;

/* A pipe is not looked at, since that would eat its first bytes. */
static const power_format *format_of(const char *path) {
  struct stat facts;
  char start[32] = "";
  FILE *file =
      path && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rbe") : NULL;
  if (!file) return NULL;
  bool whole = fread(start, sizeof start, 1, file);
  fclose(file);
  for (int i = 0; whole && i < COUNT_OF(formats); i++)
    if (!memcmp(start, formats[i]->magic, (size_t)formats[i]->magic_bytes)) return formats[i];
  return NULL;
}

bool ryle_is_sigproc(const char *path) { return format_of(path); }

static void close_file(power_reader *reader) {
  if (!reader->file) return;
  reader->file->format->close(reader->file);
  free(reader->file->header.frequencies);
  free(reader->file);
  reader->file = NULL;
}

static ryle_status open_file(power_reader *reader, int64_t index) {
  const char *path = reader->paths[index];
  struct stat facts;
  TRY(check_given("a path", path));
  close_file(reader);
  if (stat(path, &facts) != 0)
    return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
  const power_format *format = format_of(path);
  if (!format)
    return FAIL(RYLE_BAD_DATA, "%s is neither a sigproc file nor PSRFITS, or no regular file",
                path);
  reader->file = calloc(1, sizeof *reader->file);
  if (!reader->file) return OUT_OF_MEMORY();
  *reader->file = (power_file){.format = format, .path = path};
  reader->file_time = 0;
  reader->next_path = index + 1;
  return format->open(reader->file);
}

/* The first header's times are those of all files so far. */
static ryle_status check_sequel(const char *path, const power_header *first,
                                const power_header *next) {
  if (next->channels != first->channels || next->products != first->products ||
      next->detection != first->detection || next->sample_seconds != first->sample_seconds ||
      memcmp(next->frequencies, first->frequencies, (size_t)next->channels * sizeof(double)) != 0)
    return FAIL(RYLE_BAD_DATA, "%s has other channels or samples than the first file", path);
  if (!ryle_time_is_known(first->start) || !ryle_time_is_known(next->start)) return RYLE_OK;
  double gap = ryle_time_difference(next->start, first->start) -
               (double)first->times * first->sample_seconds;
  if (fabs(gap) <= first->sample_seconds / 2 + START_SECONDS) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s starts %g s %s the end of the file before it", path, fabs(gap),
              gap > 0 ? "after" : "before");
}

static ryle_status read_headers(power_reader *reader) {
  for (int64_t index = 0; index < reader->path_count; index++) {
    TRY(open_file(reader, index));
    power_file *file = reader->file;
    if (file->spare_bytes)
      ryle_warn("%s ends with %" PRId64 " bytes that make no whole sample", file->path,
                file->spare_bytes);
    if (index) {
      TRY(check_sequel(file->path, &reader->header, &file->header));
      reader->header.times += file->header.times;
    } else {
      reader->header = file->header;
      file->header.frequencies = NULL;
    }
  }
  close_file(reader);
  reader->next_path = 0;
  return RYLE_OK;
}

ryle_status power_reader_open(power_reader *reader, const ryle_sigproc_input *input) {
  *reader = (power_reader){.paths = input->paths, .path_count = input->path_count};
  power_header *header = &reader->header;
  TRY(check_given("paths", input->paths));
  TRY(check_range("path_count", input->path_count, 1, INT32_MAX));
  TRY(read_headers(reader));
  TRY(guard_inputs(input->paths, input->path_count, &reader->guard));
  double total = (double)header->times, step = header->sample_seconds;
  double first = (double)input->first_time + round(input->skip / step);
  double times = (double)input->times + round(input->duration / step);
  if (!header->times) return FAIL(RYLE_BAD_DATA, "%s holds no whole sample", input->paths[0]);
  if (!(first >= 0 && first < total && times >= 0) || (input->duration > 0 && times == 0))
    return FAIL(RYLE_INVALID, "the selection holds none of the %.0f samples of %g s", total, step);
  reader->first_time = (int64_t)first;
  header->times = (int64_t)fmin(total - first, times > 0 ? times : INFINITY);
  header->aligned |= input->aligned;
  if (ryle_time_is_known(header->start)) header->start = ryle_time_add(header->start, first * step);
  return RYLE_OK;
}

void power_reader_close(power_reader *reader) {
  close_file(reader);
  free(reader->header.frequencies);
  reader->header.frequencies = NULL;
  release_inputs(reader->guard);
  reader->guard = NULL;
}

static int64_t flag_missing(const power_header *header, int64_t times, int64_t stride,
                            float *values, uint8_t *flags) {
  int64_t count = 0, plane = header->channels * stride;
#pragma omp parallel for reduction(+ : count)
  for (int64_t channel = 0; channel < header->channels; channel++) {
    uint8_t *restrict row = flags + channel * stride;
    memset(row, 0, (size_t)times);
    for (int64_t product = 0; product < header->products; product++) {
      const float *restrict own = values + product * plane + channel * stride;
      for (int64_t t = 0; t < times; t++) row[t] |= !isfinite(own[t]);
    }
    for (int64_t t = 0; t < times; t++) {
      count += row[t];
      for (int64_t product = 0; row[t] && product < header->products; product++)
        values[product * plane + channel * stride + t] = 0;
    }
  }
  return count;
}

ryle_status power_reader_read(power_reader *reader, int64_t times, int64_t stride, float *values,
                              uint8_t *flags, int64_t *flagged) {
  bool may_lack = false;
  for (int64_t filled = 0; filled < times;) {
    power_file *file = reader->file;
    if (!file || reader->file_time == file->header.times) {
      if (reader->next_path == reader->path_count)
        return FAIL(RYLE_IO_FAILED, "%s has become shorter", reader->paths[reader->next_path - 1]);
      TRY(open_file(reader, reader->next_path));
      if (reader->file->header.channels != reader->header.channels ||
          reader->file->header.products != reader->header.products)
        return FAIL(RYLE_IO_FAILED, "%s has changed", reader->file->path);
      continue;
    }
    int64_t unwanted = reader->first_time - reader->passed;
    int64_t count =
        min64(file->header.times - reader->file_time, unwanted > 0 ? unwanted : times - filled);
    if (unwanted <= 0) {
      TRY(file->format->read(file, reader->file_time, count, stride, values + filled));
      may_lack |= file->may_lack;
      filled += count;
    }
    reader->file_time += count;
    reader->passed += count;
  }
  *flagged = may_lack ? flag_missing(&reader->header, times, stride, values, flags) : 0;
  return RYLE_OK;
}
