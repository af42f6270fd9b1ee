#include "ultrasound/clutter.h"

#include "core/arguments.h"
#include "ultrasound/eigenvectors.h"

#include <stdlib.h>

/* The Gram matrix squares the range between tissue and blood, and its products are not exact. So it
 * is trusted only for components within this of its strongest, and made again without those. */
static const double TRUSTED_POWER = 1e-3;

/* Each is time times the one before, made orthogonal to all. Plain powers would lose digits. */
static void make_polynomials(int64_t count, int64_t frames, double (*basis)[2]) {
  memset(basis, 0, (size_t)(count * frames) * sizeof *basis);
  for (int64_t k = 0; k < count; k++) {
    double(*next)[2] = basis + k * frames;
    for (int64_t i = 0; i < frames; i++)
      next[i][0] = k ? next[i - frames][0] * (double)(2 * i + 1 - frames) : 1;
    for (int64_t earlier = 0; earlier <= k; earlier++) {
      double(*other)[2] = basis + earlier * frames, share = 0;
      for (int64_t i = 0; i < frames; i++) share += other[i][0] * next[i][0];
      for (int64_t i = 0; i < frames; i++)
        next[i][0] = earlier < k ? next[i][0] - share * other[i][0] : next[i][0] / sqrt(share);
    }
  }
}

/* The frames are the correlator's receivers, and the values its times. */
static ryle_status create_correlator(clutter_filter *self, int64_t frames) {
  ryle_correlator_destroy(self->correlator);
  self->correlator = NULL;
  self->correlated_frames = 0;
  ryle_layout layout;
  TRY(ryle_layout_parse("receiver-major", &layout));
  ryle_correlator_config config = {.size = sizeof config,
                                   .type = RYLE_CF32,
                                   .sum_type = RYLE_CF64,
                                   .receivers = frames,
                                   .times = self->values,
                                   .layout = &layout,
                                   .products = RYLE_MATRIX,
                                   .conjugation = RYLE_CONJUGATE_LO}; /* for Fortran's order */
  /* Tensor cores would make it a hundred times less exact, and LAPACK takes longer than either. */
  ryle_device_info device = {.size = sizeof device};
  TRY(ryle_device_describe(self->device, &device));
  if (device.kind == RYLE_CUDA) config.variant = "cuda-plain";
  TRY(ryle_correlator_create(self->device, &config, &self->correlator));
  self->correlated_frames = frames;
  return RYLE_OK;
}

/* Finds up to `count`, and tells how many. */
static ryle_status find_singular_vectors(clutter_filter *self, ryle_stream stream,
                                         const void *ensemble, int64_t frames, int64_t *count) {
  if (frames != self->correlated_frames) TRY(create_correlator(self, frames));
  ryle_correlator_args args = {
      .size = sizeof args, .samples = ensemble, .visibilities = self->gram};
  TRY(ryle_correlator_run(self->correlator, stream, &args));
  TRY(ryle_download(self->device, stream, self->host_gram, self->gram,
                    frames * frames * (int64_t)sizeof(double[2])));
  TRY(ryle_stream_finish(self->device, stream));
  for (int64_t i = 0; i < frames; i++)
    if (!isfinite(self->host_gram[2 * i * (frames + 1)]))
      return FAIL(RYLE_BAD_DATA,
                  "the power of a frame is too large for the SVD; scale the samples");
  TRY(strongest_eigenvectors((int)frames, self->host_gram, (int)*count, self->powers,
                             self->vectors));
  while (*count > 1 && self->powers[*count - 1] < TRUSTED_POWER * self->powers[0]) --*count;
  return RYLE_OK;
}

ryle_status clutter_allocate(clutter_filter *self) {
  const ryle_ultrasound_config *config = self->config;
  if (!config->clutter) return RYLE_OK;
  int64_t entries = clutter_components(config) * config->frames;
  ryle_doppler_config series = {.size = sizeof series, .shape = {self->values}};
  TRY(ryle_doppler_create(self->device, &series, &self->remover));
  TRY(ryle_alloc(self->device, entries * (int64_t)sizeof(float[2]), &self->basis));
  self->vectors = malloc((size_t)entries * sizeof(double[2]));
  self->rounded = malloc((size_t)entries * sizeof(float[2]));
  if (!self->vectors || !self->rounded) return OUT_OF_MEMORY();
  if (config->clutter != RYLE_SVD_CLUTTER) return RYLE_OK;
  TRY(check_range("the number of frames in an SVD", config->frames, 1, RYLE_MAX_RECEIVERS));
  TRY(open_lapack());
  TRY(create_correlator(self, config->frames));
  int64_t gram_bytes = config->frames * config->frames * (int64_t)sizeof(double[2]);
  TRY(ryle_alloc(self->device, gram_bytes, &self->gram));
  self->host_gram = malloc((size_t)gram_bytes);
  self->powers = malloc((size_t)config->clutter_order * sizeof(double));
  return self->host_gram && self->powers ? RYLE_OK : OUT_OF_MEMORY();
}

void clutter_free(clutter_filter *self) {
  ryle_doppler_destroy(self->remover);
  ryle_correlator_destroy(self->correlator);
  ryle_free(self->device, self->gram);
  ryle_free(self->device, self->basis);
  free(self->host_gram);
  free(self->vectors);
  free(self->powers);
  free(self->rounded);
}

static ryle_status remove_vectors(clutter_filter *self, ryle_stream stream, void *ensemble,
                                  int64_t frames, int64_t components) {
  for (int64_t i = 0; i < 2 * components * frames; i++) self->rounded[i] = (float)self->vectors[i];
  TRY(ryle_upload(self->device, stream, self->basis, self->rounded,
                  components * frames * (int64_t)sizeof(float[2])));
  ryle_doppler_args args = {.size = sizeof args,
                            .images = ensemble,
                            .frames = frames,
                            .basis = self->basis,
                            .components = components};
  return ryle_doppler_run(self->remover, stream, &args);
}

ryle_status clutter_remove(clutter_filter *self, ryle_stream stream, void *ensemble,
                           int64_t frames) {
  for (int64_t left = clutter_components(self->config), count; left; left -= count) {
    count = left;
    if (self->config->clutter == RYLE_SVD_CLUTTER)
      TRY(find_singular_vectors(self, stream, ensemble, frames, &count));
    else
      make_polynomials(count, frames, (double(*)[2])self->vectors);
    TRY(remove_vectors(self, stream, ensemble, frames, count));
  }
  return RYLE_OK;
}
