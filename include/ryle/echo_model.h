/* The model matrix of plane-wave ultrasound, made on the device as weights for the beamformer.
 *
 * A wave that passes the origin at time t0, in direction d, meets a scatterer at pixel p. Its echo
 * reaches the element at e at t = t0 + (d . p + |p - e|) / c. The matrix is
 *
 *   M[pixel][wave][element][frequency] = exp(+2 pi i f t)
 *
 * where the element hears the pixel, and 0 elsewhere. x runs along the probe, y across it and z
 * into the medium; pixels are numbered as [z][y][x]. All units are SI. ryle/ultrasound.h makes
 * whole images with its signs. */
#ifndef RYLE_ECHO_MODEL_H
#define RYLE_ECHO_MODEL_H

#include <ryle/nudft.h>

typedef struct ryle_echo_model ryle_echo_model;

/* The arrays are host memory, and are copied. */
typedef struct {
  size_t size;
  int64_t elements;
  const double *positions; /* [element][x, y, z] */
  int64_t waves;
  const double *directions; /* [wave][x, y, z], of length 1 */
  const double *wave_times; /* [wave]: t0; default 0 */
  double sound_speed;
  ryle_grid_axis x, y, z, frequencies;
  /* An element hears a pixel if the echo comes from `earliest` to `latest`, and their distance in x
   * and y is at most that in z over twice `f_number`. An f-number of 0 sets no limit. */
  double earliest, latest, f_number;
  /* RYLE_CF16, the default, within 1e-3; or RYLE_CI1, the signs. Signs have no zero, so they are
   * pseudo-random there, which adds noise to an image but no false echo. */
  ryle_type type;
  const char *variant; /* default: the fastest that accepts the problem */
  /* Optional, [wave][element]: added to the frequencies. Signs cannot be weighted, but bands that
   * differ add up to one with soft edges, which leaves a target no tails. */
  const double *shifts;
} ryle_echo_model_config;

typedef struct {
  size_t size;
  int64_t first_pixel, pixels; /* a count of 0 is all the rest */
  /* Device memory, aligned to 16 bytes. Rows follow each other with no padding, even of bits; the
   * last is padded to a multiple of 4 bytes. */
  void *matrix;
} ryle_echo_model_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t matrix_bytes;    /* of all the rows */
  int64_t scratch_bytes;   /* device memory that the model holds */
  int64_t pixels, columns; /* of the whole matrix */
} ryle_echo_model_info;

RYLE_API ryle_status ryle_echo_model_create(ryle_device *device,
                                            const ryle_echo_model_config *config,
                                            ryle_echo_model **model);
RYLE_API void ryle_echo_model_destroy(ryle_echo_model *model);
RYLE_API ryle_status ryle_echo_model_describe(const ryle_echo_model *model,
                                              ryle_echo_model_info *info);

/* Enqueues the making of some rows. A row is the same whichever call makes it. */
RYLE_API ryle_status ryle_echo_model_run(ryle_echo_model *model, ryle_stream stream,
                                         const ryle_echo_model_args *args);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_echo_model_variant(const ryle_device *device, int index,
                                      ryle_variant_info *info);

#endif
