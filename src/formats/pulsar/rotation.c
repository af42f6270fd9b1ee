#include "formats/pulsar/rotation.h"

#include "core/error.h"

#ifdef RYLE_HAVE_FFTW
#include "core/fourier.h"

#include <ryle/device.h>

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

struct rotation {
  int64_t bins;
  float *values;
  float complex *harmonics, *factors;
  fftwf_plan forward, back;
};

ryle_status rotation_create(int64_t bins, rotation **made) {
  rotation *self = *made = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->bins = bins;
  self->values = fftwf_alloc_real((size_t)bins);
  self->harmonics = fftwf_alloc_complex((size_t)bins / 2 + 1);
  self->factors = fftwf_alloc_complex((size_t)bins / 2 + 1);
  if (!self->values || !self->harmonics || !self->factors) return OUT_OF_MEMORY();
  ryle_fftw_lock();
  self->forward = fftwf_plan_dft_r2c_1d((int)bins, self->values, self->harmonics, FFTW_ESTIMATE);
  self->back = fftwf_plan_dft_c2r_1d((int)bins, self->harmonics, self->values, FFTW_ESTIMATE);
  ryle_fftw_unlock();
  return self->forward && self->back ? RYLE_OK : OUT_OF_MEMORY();
}

void rotation_destroy(rotation *self) {
  if (!self) return;
  ryle_fftw_lock();
  if (self->forward) fftwf_destroy_plan(self->forward);
  if (self->back) fftwf_destroy_plan(self->back);
  ryle_fftw_unlock();
  fftwf_free(self->values);
  fftwf_free(self->harmonics);
  fftwf_free(self->factors);
  free(self);
}

void rotation_set(rotation *self, double turns) {
  double complex step = turn(-turns), factor = 1 / (double)self->bins;
  for (int64_t k = 0; k <= self->bins / 2; k++, factor *= step)
    self->factors[k] = (float complex)factor;
  /* The last harmonic has no phase. It moves by whole bins, and so keeps its power. */
  float complex *last = &self->factors[self->bins / 2];
  if (self->bins % 2 == 0) *last = copysignf(1 / (float)self->bins, crealf(*last));
}

void rotation_apply(rotation *self, float *profile) {
  memcpy(self->values, profile, (size_t)self->bins * sizeof *profile);
  fftwf_execute(self->forward);
  for (int64_t k = 0; k <= self->bins / 2; k++) {
    float complex x = self->harmonics[k], y = self->factors[k];
    self->harmonics[k] = crealf(x) * crealf(y) - cimagf(x) * cimagf(y) +
                         I * (crealf(x) * cimagf(y) + cimagf(x) * crealf(y));
  }
  fftwf_execute(self->back);
  memcpy(profile, self->values, (size_t)self->bins * sizeof *profile);
}

#else

ryle_status rotation_create(int64_t bins, rotation **made) {
  *made = NULL;
  return FAIL(RYLE_UNSUPPORTED,
              "this build cannot write archives; install libfftw3-dev and build again");
}

void rotation_destroy(rotation *self) {}
void rotation_set(rotation *self, double turns) {}
void rotation_apply(rotation *self, float *profile) {}

#endif
