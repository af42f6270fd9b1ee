#include "imaging/baselines.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <ryle/sky.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 1 << 20 };

ryle_status baselines_allocate(baseline_sums *self, int64_t most_rows) {
  self->capacity = min64(divide_up(MOST_VALUES, self->channels), most_rows);
  self->held = calloc((size_t)self->capacity, sizeof *self->held);
  self->slots = calloc(2 * (size_t)self->capacity, sizeof *self->slots);
  self->spectra = calloc((size_t)(self->capacity * self->channels), sizeof(double[2]));
  return self->held && self->slots && self->spectra ? RYLE_OK : OUT_OF_MEMORY();
}

void baselines_free(baseline_sums *self) {
  free(self->held);
  free(self->slots);
  free(self->spectra);
}

static int64_t find_slot(const baseline_sums *self, const double uvw[3]) {
  uint64_t words[3], hash = 0, slots = 2 * (uint64_t)self->capacity;
  memcpy(words, uvw, sizeof words);
  for (int axis = 0; axis < 3; axis++) {
    hash = (hash ^ words[axis]) * UINT64_C(0x9e3779b97f4a7c15);
    hash ^= hash >> 32;
  }
  for (; self->slots[hash % slots]; hash++) {
    const double *held = self->held[self->slots[hash % slots] - 1].uvw;
    if (held[0] == uvw[0] && held[1] == uvw[1] && held[2] == uvw[2]) break;
  }
  return (int64_t)(hash % slots);
}

static double *spectrum_of(const baseline_sums *self, int64_t index) {
  return self->spectra + 2 * self->channels * index;
}

ryle_status baselines_find(baseline_sums *self, const double uvw[3], double **spectrum) {
  int64_t slot = find_slot(self, uvw);
  if (!self->slots[slot] && self->count == self->capacity) {
    TRY(baselines_flush(self));
    slot = find_slot(self, uvw);
  }
  if (!self->slots[slot]) {
    memset(spectrum_of(self, self->count), 0, (size_t)self->channels * sizeof(double[2]));
    self->held[self->count] = (baseline){{uvw[0], uvw[1], uvw[2]}, slot};
    self->slots[slot] = (int32_t)++self->count;
  }
  *spectrum = spectrum_of(self, self->slots[slot] - 1);
  return RYLE_OK;
}

static ryle_status pass_on(const baseline_sums *self, const double uvw[3], const double *spectrum) {
  for (int64_t channel = 0; channel < self->channels; channel++) {
    double real = spectrum[2 * channel], imag = spectrum[2 * channel + 1];
    if (real == 0 && imag == 0) continue;
    double waves = self->frequencies[channel] / RYLE_SPEED_OF_LIGHT;
    const double scaled[3] = {uvw[0] * waves, uvw[1] * waves, uvw[2] * waves};
    double angle = self->phased ? 0 : -2 * M_PI * scaled[2];
    TRY(sky_sum_add(self->sum, scaled, real * cos(angle) - imag * sin(angle),
                    real * sin(angle) + imag * cos(angle)));
  }
  return RYLE_OK;
}

ryle_status baselines_flush(baseline_sums *self) {
  for (int64_t i = 0; i < self->count; i++) {
    TRY(pass_on(self, self->held[i].uvw, spectrum_of(self, i)));
    self->slots[self->held[i].slot] = 0;
  }
  self->count = 0;
  return RYLE_OK;
}
