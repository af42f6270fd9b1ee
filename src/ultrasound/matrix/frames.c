#include "ultrasound/matrix/frames.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/matrix/half_scale.h"

#include <complex.h>
#include <stdlib.h>

static ryle_status create_transform(frame_loader *self, ryle_grid_axis frequencies) {
  const ryle_ultrasound_config *config = self->config;
  if (config->type & RYLE_COMPLEX) frequencies.first -= config->demodulation;
  ryle_nudft_config spectra = {.size = sizeof spectra,
                               .dimensions = 1,
                               .points = self->gate.count,
                               .grid = &frequencies,
                               .batch = config->frames * config->waves * config->elements};
  TRY(check_range("frames x waves x elements", spectra.batch, 1, 1 << 24));
  ryle_nudft_info info = {.size = sizeof info};
  TRY(ryle_nudft_create(self->device, &spectra, &self->transform));
  TRY(ryle_nudft_describe(self->transform, &info));
  TRY(ryle_alloc(self->device, info.output_bytes, &self->columns));
  TRY(ryle_alloc(self->device, info.input_bytes, &self->traces));
  TRY(ryle_fill(self->device, self->stream, self->traces, 0, info.input_bytes));
  TRY(ryle_alloc(self->device, info.point_bytes, &self->times));
  double *times = malloc((size_t)info.point_bytes);
  if (!times) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < self->gate.count; i++)
    times[i] = config->first_sample_time + (double)(self->gate.first + i) / config->rate;
  ryle_status status =
      ryle_upload(self->device, self->stream, self->times, times, info.point_bytes);
  if (status == RYLE_OK) status = ryle_stream_finish(self->device, self->stream);
  free(times);
  return status;
}

ryle_status frames_allocate(frame_loader *self, ryle_grid_axis frequencies) {
  const ryle_ultrasound_config *config = self->config;
  self->values = config->waves * config->elements * self->gate.count;
  int64_t bytes = config->frames * self->values * (int64_t)sizeof(float[2]);
  TRY(frequencies.count ? create_transform(self, frequencies)
                        : ryle_alloc(self->device, bytes, &self->columns));
  self->clutter = (clutter_filter){.device = self->cpu, .config = config, .values = self->values};
  TRY(clutter_allocate(&self->clutter));
  return ryle_alloc_host(self->device, bytes, (void **)&self->staged);
}

void frames_free(frame_loader *self) {
  ryle_nudft_destroy(self->transform);
  ryle_free(self->device, self->columns);
  ryle_free(self->device, self->traces);
  ryle_free(self->device, self->times);
  ryle_free_host(self->device, self->staged);
  clutter_free(&self->clutter);
}

/* Into complex floats. */
static void decode(ryle_type type, const void *samples, int64_t first, int64_t count, float *to) {
  int parts = type & RYLE_COMPLEX ? 2 : 1;
  if ((type & ~RYLE_COMPLEX) == RYLE_F32)
    memcpy(to, (const float *)samples + parts * first, (size_t)(parts * count) * sizeof *to);
  else
    ryle_decode((ryle_format){.type = type}, samples, parts * first, parts * count, to);
  for (int64_t i = count - 1; parts == 1 && i >= 0; i--) {
    to[2 * i] = to[i];
    to[2 * i + 1] = 0;
  }
}

/* A converter's offset would spread over the band from the gate's ends. The trace is then moved
 * down by its band's shift, so that one transform serves all. */
static void shape_trace(const frame_loader *self, int64_t index, float *trace) {
  const ryle_ultrasound_config *config = self->config;
  trace_gate gate = self->gate;
  double mean = 0, angle = -2 * M_PI * band_shift(gate, index % (config->waves * config->elements));
  for (int64_t i = 0; !(config->type & RYLE_COMPLEX) && i < gate.count; i++)
    mean += trace[2 * i] / (double)gate.count;
  double complex phasor =
      cexp(I * angle * (config->first_sample_time + (double)gate.first / config->rate));
  double complex step = cexp(I * angle / config->rate);
  for (int64_t i = 0; i < gate.count; i++, phasor *= step) {
    double share = fmin((double)(i + 1) / (double)(gate.rising + 1),
                        (double)(gate.count - i) / (double)(gate.falling + 1));
    double weight = share < 1 ? share * share * (3 - 2 * share) : 1;
    double complex value = weight * phasor * (trace[2 * i] - mean + I * trace[2 * i + 1]);
    trace[2 * i] = (float)creal(value);
    trace[2 * i + 1] = (float)cimag(value);
  }
}

/* Infinite if a value is NaN. */
static float largest_staged(const frame_loader *self, int64_t frames) {
  float largest = 0;
#pragma omp parallel for reduction(max : largest)
  for (int64_t frame = 0; frame < frames; frame++)
    largest = fmaxf(largest,
                    largest_magnitude(self->staged + 2 * frame * self->values, 2 * self->values));
  return largest;
}

ryle_status frames_load(frame_loader *self, const void *samples, int64_t frames) {
  const ryle_ultrasound_config *config = self->config;
#pragma omp parallel for
  for (int64_t i = 0; i < frames * config->waves * config->elements; i++) {
    float *trace = self->staged + 2 * i * self->gate.count;
    decode(config->type, samples, i * config->samples + self->gate.first, self->gate.count, trace);
    if (self->transform) shape_trace(self, i, trace);
  }
  float largest = largest_staged(self, frames);
  if (isinf(largest)) return FAIL(RYLE_BAD_DATA, "a sample is NaN or infinite");
  TRY(clutter_remove(&self->clutter, NULL, self->staged, frames));
  if (config->clutter) largest = largest_staged(self, frames);

  float scale = half_scale(largest);
  self->scale = scale;
  int64_t floats = 2 * frames * self->values;
#pragma omp parallel for
  for (int64_t i = 0; i < floats; i++) self->staged[i] *= scale;
  TRY(ryle_upload(self->device, self->stream, self->transform ? self->traces : self->columns,
                  self->staged, floats * (int64_t)sizeof(float)));
  if (!self->transform) return RYLE_OK;
  ryle_nudft_args args = {
      .size = sizeof args, .points = self->times, .input = self->traces, .output = self->columns};
  return ryle_nudft_run(self->transform, self->stream, &args);
}
