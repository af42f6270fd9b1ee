#include "ultrasound/frames.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/clutter.h"
#include "ultrasound/half_scale.h"

#include <math.h>
#include <stdlib.h>

/* Values that a thread takes through all frames. */
enum { STRIP_VALUES = CLUTTER_MOST_WIDTH / 2 };

static ryle_status create_transform(frame_loader *self, ryle_grid_axis frequencies) {
  const ryle_ultrasound_config *config = self->config;
  if (config->type & RYLE_COMPLEX) frequencies.first -= config->demodulation;
  ryle_nudft_config spectra = {.size = sizeof spectra,
                               .dimensions = 1,
                               .points = config->samples,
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
  for (int64_t i = 0; i < config->samples; i++)
    times[i] = config->first_sample_time + (double)i / config->rate;
  ryle_status status =
      ryle_upload(self->device, self->stream, self->times, times, info.point_bytes);
  if (status == RYLE_OK) status = ryle_stream_finish(self->device, self->stream);
  free(times);
  return status;
}

ryle_status frames_allocate(frame_loader *self, ryle_grid_axis frequencies) {
  const ryle_ultrasound_config *config = self->config;
  self->values = config->waves * config->elements * config->samples;
  int64_t bytes = config->frames * self->values * (int64_t)sizeof(float[2]);
  TRY(frequencies.count ? create_transform(self, frequencies)
                        : ryle_alloc(self->device, bytes, &self->columns));
  self->basis = calloc((size_t)(config->frames * (config->clutter_order + 1)), sizeof(double));
  return self->basis ? ryle_alloc_host(self->device, bytes, (void **)&self->staged)
                     : OUT_OF_MEMORY();
}

void frames_free(frame_loader *self) {
  ryle_nudft_destroy(self->transform);
  ryle_free(self->device, self->columns);
  ryle_free(self->device, self->traces);
  ryle_free(self->device, self->times);
  ryle_free_host(self->device, self->staged);
  free(self->basis);
}

static void decode(ryle_type type, const void *samples, int64_t first, int64_t count, float *to) {
  float decoded[CLUTTER_MOST_WIDTH];
  int parts = type & RYLE_COMPLEX ? 2 : 1;
  const float *from = decoded;
  if ((type & ~RYLE_COMPLEX) == RYLE_F32)
    from = (const float *)samples + parts * first;
  else
    ryle_decode((ryle_format){.type = type}, samples, parts * first, parts * count, decoded);
  if (parts == 2) memcpy(to, from, (size_t)count * sizeof(float[2]));
  for (int64_t i = 0; parts == 1 && i < count; i++) {
    to[2 * i] = from[i];
    to[2 * i + 1] = 0;
  }
}

/* Returns the largest magnitude of a part. */
static float stage_strip(const frame_loader *self, const void *samples, int64_t frames,
                         int64_t first) {
  const ryle_ultrasound_config *config = self->config;
  int64_t count = min64(self->values - first, STRIP_VALUES), stride = 2 * self->values;
  float *strip = self->staged + 2 * first, largest = 0;
  for (int64_t frame = 0; frame < frames; frame++)
    decode(config->type, samples, frame * self->values + first, count, strip + frame * stride);
  if (config->clutter)
    remove_clutter(self->basis, config->clutter_order, frames, strip, 2 * count, stride);
  for (int64_t frame = 0; frame < frames; frame++)
    largest = fmaxf(largest, largest_magnitude(strip + frame * stride, 2 * count));
  return largest;
}

ryle_status frames_load(frame_loader *self, const void *samples, int64_t frames) {
  const ryle_ultrasound_config *config = self->config;
  if (config->clutter) make_clutter_basis(config->clutter_order, frames, self->basis);
  float largest = 0;
#pragma omp parallel for reduction(max : largest)
  for (int64_t first = 0; first < self->values; first += STRIP_VALUES)
    largest = fmaxf(largest, stage_strip(self, samples, frames, first));
  if (isinf(largest)) return FAIL(RYLE_BAD_DATA, "a sample is NaN or infinite");

  float scale = half_scale(largest * (double)(self->transform ? config->samples : 1));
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
