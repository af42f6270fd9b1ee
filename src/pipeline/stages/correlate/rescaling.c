#include "pipeline/stages/correlate/rescaling.h"

#include "core/error.h"
#include "formats/sums.h"

#include <math.h>
#include <stdlib.h>

/* What each autocorrelation becomes. No other sum is larger, and 32-bit integers hold it. */
static const double JOINED_POWER = 0x1p30;

static int64_t channel_bytes(const rescaling *self) {
  return self->sums->planes[PLANE_VALUES].channel_bytes;
}

static int64_t channel_values(const rescaling *self) {
  ryle_shape shape = self->sums->shape;
  return shape.receivers * (shape.receivers + 1) / 2 * shape.polarizations * shape.polarizations;
}

ryle_status rescaling_open(rescaling *self, stage *owner) {
  *self = (rescaling){.sums = &owner->out.info};
  ryle_shape shape = self->sums->shape;
  TRY(stage_alloc(owner, shape.channels, sizeof *self->totals, (void *)&self->totals));
  TRY(stage_alloc(owner, shape.channels * input_count(shape), sizeof *self->joined,
                  (void *)&self->joined));
  return stage_alloc(owner, channel_bytes(self), 1, (void *)&self->staging);
}

void rescaling_clear(rescaling *self) {
  for (int64_t k = 0; self->count && k < self->sums->shape.channels; k++) {
    free(self->totals[k]);
    self->totals[k] = NULL;
  }
  self->count = 0;
}

/* Where a sum lies in the correlator's triangle. */
typedef struct {
  int64_t index, hi, lo, p, q;
} sum_place;

static void next_place(sum_place *at, int64_t pols) {
  at->index++;
  if (++at->q < pols) return;
  at->q = 0;
  if (++at->p < pols) return;
  at->p = 0;
  if (++at->lo <= at->hi) return;
  at->lo = 0;
  at->hi++;
}

static ryle_status add_channel(rescaling *self, const char *sums, const float *scales,
                               int64_t channel) {
  device_queue on = self->sums->on;
  int64_t pols = self->sums->shape.polarizations, channels = self->sums->shape.channels;
  TRY(ryle_download(on.device, on.stream, self->staging, sums + channel * channel_bytes(self),
                    channel_bytes(self)));
  TRY(ryle_stream_finish(on.device, on.stream));
  for (sum_place at = {0}; at.index < channel_values(self); next_place(&at, pols)) {
    double first = scales[(at.lo * pols + at.p) * channels + channel];
    double second = scales[(at.hi * pols + at.q) * channels + channel];
    self->totals[channel][at.index] +=
        load_sum(self->staging, self->sums->format.type, at.index) / (first * second);
  }
  return RYLE_OK;
}

ryle_status rescaling_set_aside(rescaling *self, void *sums, const float *before,
                                const float *after) {
  device_queue on = self->sums->on;
  int64_t channels = self->sums->shape.channels, bytes = channel_bytes(self);
  for (int64_t k = 0; k < channels; k++) {
    bool changes = false;
    for (int64_t i = k; i < input_count(self->sums->shape) * channels; i += channels)
      changes |= before[i] != after[i];
    if (!changes) continue;
    if (!self->totals[k]) {
      self->totals[k] = calloc((size_t)channel_values(self), sizeof **self->totals);
      if (!self->totals[k]) return OUT_OF_MEMORY();
      self->count++;
    }
    TRY(add_channel(self, sums, before, k));
    TRY(ryle_fill(on.device, on.stream, (char *)sums + k * bytes, 0, bytes));
  }
  return RYLE_OK;
}

static void store_part(void *sums, ryle_type type, int64_t index, double value) {
  switch (type) {
  case RYLE_CI32: ((int32_t *)sums)[index] = (int32_t)llrint(value); break;
  case RYLE_CI64: ((int64_t *)sums)[index] = llrint(value); break;
  case RYLE_CF32: ((float *)sums)[index] = (float)value; break;
  default: ((double *)sums)[index] = value;
  }
}

static void stage_totals(rescaling *self, int64_t channel) {
  int64_t pols = self->sums->shape.polarizations, inputs = input_count(self->sums->shape);
  const double complex *totals = self->totals[channel];
  double *scales = self->joined + channel * inputs;
  for (int64_t input = 0; input < inputs; input++) {
    int64_t r = input / pols, p = input % pols;
    double power = creal(totals[(r * (r + 3) / 2 * pols + p) * pols + p]);
    scales[input] = isnormal(power) ? sqrt(JOINED_POWER / power) : 1;
  }
  for (sum_place at = {0}; at.index < channel_values(self); next_place(&at, pols)) {
    double complex sum =
        totals[at.index] * (scales[at.lo * pols + at.p] * scales[at.hi * pols + at.q]);
    store_part(self->staging, self->sums->format.type, 2 * at.index, creal(sum));
    store_part(self->staging, self->sums->format.type, 2 * at.index + 1, cimag(sum));
  }
}

ryle_status rescaling_join(rescaling *self, void *sums, const float *scales) {
  device_queue on = self->sums->on;
  int64_t bytes = channel_bytes(self);
  for (int64_t k = 0; k < self->sums->shape.channels; k++) {
    if (!self->totals[k]) continue;
    TRY(add_channel(self, sums, scales, k));
    stage_totals(self, k);
    TRY(ryle_upload(on.device, on.stream, (char *)sums + k * bytes, self->staging, bytes));
    TRY(ryle_stream_finish(on.device, on.stream));
  }
  return RYLE_OK;
}
