#include "pipeline/beams/sink.h"

#include "core/integers.h"

#include <stdlib.h>

enum { TIMES_TOGETHER = 16 }; /* a cache line of a block, which is transposed */

static int64_t series_count(const beam_sink *sink) {
  const beam_files_config *config = &sink->files.config;
  return config->front->output.shape.channels * config->beams * config->components;
}

ryle_status beam_sink_create(beam_sink *sink, beam_files_config config, int64_t block_times) {
  *sink = (beam_sink){.block_times = block_times};
  TRY(beam_files_create(&sink->files, config));
  sink->rows = calloc((size_t)(config.beams * sink->files.row_values * block_times), sizeof(float));
  sink->open_sums = calloc((size_t)series_count(sink), sizeof *sink->open_sums);
  sink->energies = calloc((size_t)config.beams, sizeof *sink->energies);
  return sink->rows && sink->open_sums && sink->energies ? RYLE_OK : OUT_OF_MEMORY();
}

/* The row of a beam's first time, and the distance to the next. */
static float *first_row(const beam_sink *sink, int64_t beam, int64_t times, int64_t *stride) {
  const beam_files *files = &sink->files;
  *stride = files->row_values * (files->npy ? files->config.beams : 1);
  return sink->rows + beam * files->row_values * (files->npy ? 1 : times);
}

static inline __attribute__((always_inline)) void arrange(beam_sink *sink, const float *block,
                                                          int64_t beam, int64_t times,
                                                          double factor, int parts) {
  const beam_files_config *config = &sink->files.config;
  int64_t channels = config->front->output.shape.channels, stride;
  float *rows = first_row(sink, beam, times, &stride);
  double energy = 0;
  for (int64_t first = 0; first < times; first += TIMES_TOGETHER)
    for (int64_t component = 0; component < config->components; component++)
      for (int64_t k = 0; k < channels; k++) {
        int64_t series = (k * config->beams + beam) * config->components + component;
        const float *from = block + parts * series * sink->block_times;
        float *to =
            rows + parts * (component * channels + (sink->files.reversed ? channels - 1 - k : k));
        double sum = 0;
        for (int64_t t = first; t < min64(first + TIMES_TOGETHER, times); t++)
          for (int part = 0; part < parts; part++) {
            double value = factor * from[parts * t + part];
            to[t * stride + part] = (float)value;
            sum += parts == 2 ? value * value : value;
          }
        if (parts == 2 || component == 0) energy += sum;
      }
  sink->energies[beam] += energy;
}

static ryle_status write_rows(beam_sink *sink, int64_t times, int64_t spectra) {
  sink->times += times;
  sink->spectra += spectra;
  return beam_files_write(&sink->files, sink->rows, times);
}

static ryle_status write_open_sums(beam_sink *sink) {
  const beam_files_config *config = &sink->files.config;
  int64_t channels = config->front->output.shape.channels, spectra = sink->open_spectra;
  for (int64_t i = 0; i < series_count(sink); i++) {
    int64_t component = i % config->components, beam = i / config->components % config->beams;
    sink->rows[(beam * config->components + component) * channels +
               i / config->components / config->beams] = (float)sink->open_sums[i];
    if (component == 0) sink->energies[beam] += sink->open_sums[i];
    sink->open_sums[i] = 0;
  }
  sink->open_spectra = 0;
  return write_rows(sink, 1, spectra);
}

ryle_status beam_sink_write(beam_sink *sink, const float *block, int64_t spectra, double level) {
  const beam_files_config *config = &sink->files.config;
  int64_t whole = spectra / config->integration, rest = spectra % config->integration;
  if (whole) {
#pragma omp parallel for schedule(dynamic) if (config->beams > 1)
    for (int64_t beam = 0; beam < config->beams; beam++)
      if (config->voltages)
        arrange(sink, block, beam, whole, level, 2);
      else
        arrange(sink, block, beam, whole, level * level, 1);
    TRY(write_rows(sink, whole, spectra - rest));
  }
  for (int64_t i = 0; rest && i < series_count(sink); i++)
    sink->open_sums[i] += level * level * block[i * sink->block_times + whole];
  sink->open_spectra += rest;
  return sink->open_spectra == config->integration ? write_open_sums(sink) : RYLE_OK;
}

ryle_status beam_sink_finish(beam_sink *sink) {
  return sink->open_spectra && !sink->times ? write_open_sums(sink) : RYLE_OK;
}

ryle_status beam_sink_close(beam_sink *sink, ryle_status status) {
  free(sink->rows);
  free(sink->open_sums);
  free(sink->energies);
  return beam_files_close(&sink->files, status);
}
