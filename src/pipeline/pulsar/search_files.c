#include "pipeline/pulsar/search_files.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <stdlib.h>

enum { TRANSPOSED_VALUES = 1 << 16, LEAST_TRANSPOSED_TIMES = 16 };

static int64_t file_count(const series_format *format) {
  return format->dm_count * format->receivers;
}

static int64_t row_count(const series_format *format) {
  return file_count(format) * format->products * format->channels;
}

static int64_t transposed_times(const series_format *format) {
  return max64(TRANSPOSED_VALUES / row_count(format), LEAST_TRANSPOSED_TIMES);
}

static ryle_status create_file(search_files *files, int64_t index, const char *path, bool replace,
                               int64_t bits) {
  const series_format *format = files->format;
  bool filterbank = ryle_path_has_extension(path, ".fil");
  if (format->detection == RYLE_VOLTAGES)
    return FAIL(RYLE_INVALID, "%s cannot hold voltages; use .npy", path);
  if (!filterbank && !ryle_path_has_extension(path, ".fits") &&
      !ryle_path_has_extension(path, ".sf"))
    return FAIL(RYLE_INVALID, "the name %s tells no format; end it in .fil, .fits, .sf or .npy",
                path);
  if (!ryle_time_is_known(format->start))
    return FAIL(RYLE_INVALID, "%s needs the input's start; --start supplies it", path);
  psrfits_config label = label_series(format, index / format->receivers, index % format->receivers);
  label.path = path;
  label.replace = replace;
  label.bits = bits ? bits : 8;
  if (!filterbank) return psrfits_create(&label, &files->each[index].fits);
  ryle_sigproc_config header = {.size = sizeof header,
                                .replace = replace,
                                .bits = bits,
                                .parameters = label.products,
                                .channels = label.channels,
                                .frequencies = label.frequencies,
                                .channel_width = label.channel_width,
                                .start = label.start,
                                .sample_seconds = label.sample_seconds,
                                .source = label.source,
                                .telescope = label.telescope,
                                .direction = &label.direction,
                                .dm = &label.dm,
                                .beams = format->receivers,
                                .beam = index % format->receivers,
                                .aligned = label.aligned};
  return ryle_sigproc_create(path, &header, &files->each[index].filterbank);
}

ryle_status search_files_create(search_files *files, const series_format *format,
                                const char *const *paths, bool replace, int64_t bits) {
  *files = (search_files){.format = format};
  if (!ryle_path_has_extension(paths[0], ".npy")) {
    files->each = calloc((size_t)file_count(format), sizeof *files->each);
    if (!files->each) return OUT_OF_MEMORY();
    for (int64_t index = 0; index < file_count(format); index++)
      TRY(create_file(files, index, paths[index], replace, bits));
    return RYLE_OK;
  }
  if (bits == 8) return FAIL(RYLE_INVALID, "bits is 8, but a .npy output has 32");
  files->rows = calloc((size_t)(row_count(format) * transposed_times(format)), 2 * sizeof(float));
  if (!files->rows) return OUT_OF_MEMORY();
  int64_t shape[] = {format->dm_count, format->receivers, format->products, format->channels};
  return ryle_npy_create(paths[0], replace,
                         format->detection == RYLE_VOLTAGES ? RYLE_CF32 : RYLE_F32, COUNT_OF(shape),
                         shape, &files->npy);
}

static ryle_status write_array(search_files *files, const float *values, int64_t times) {
  const series_format *format = files->format;
  int64_t parts = format->detection == RYLE_VOLTAGES ? 2 : 1, rows = row_count(format);
  for (int64_t first = 0, count; first < times; first += count) {
    count = min64(transposed_times(format), times - first);
    for (int64_t row = 0; row < rows; row++)
      for (int64_t part = 0; part < parts; part++)
        for (int64_t t = 0; t < count; t++)
          files->rows[(t * rows + row) * parts + part] =
              values[(row * format->times + first + t) * parts + part];
    TRY(ryle_npy_append(files->npy, files->rows, count));
  }
  return RYLE_OK;
}

ryle_status search_files_write(search_files *files, const float *values, int64_t times) {
  const series_format *format = files->format;
  if (files->npy) return write_array(files, values, times);
  const int64_t strides[] = {1, format->channels * format->times, format->times};
  for (int64_t index = 0; index < file_count(format); index++) {
    const float *own = values + index * format->products * strides[1];
    TRY(files->each[index].fits
            ? psrfits_write_samples(files->each[index].fits, own, times, format->times)
            : ryle_sigproc_write(files->each[index].filterbank, own, times, strides));
  }
  return RYLE_OK;
}

ryle_status search_files_close(search_files *files, ryle_status status) {
  for (int64_t index = 0; files->each && index < file_count(files->format); index++) {
    status = ryle_sigproc_close(files->each[index].filterbank, status);
    status = psrfits_close(files->each[index].fits, status);
  }
  free(files->each);
  free(files->rows);
  return ryle_npy_close(files->npy, status);
}
