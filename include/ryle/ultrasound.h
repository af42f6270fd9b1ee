/* Ultrasound images of plane-wave recordings, as one matrix product on the beamformer. It is for
 * research, and not for diagnosis. Part of libryle-io.
 *
 * x runs along the probe, y across it and z into the medium. All units are SI, and angles are in
 * radians. Samples, images and maps are host memory, and each call has finished when it returns. */
#ifndef RYLE_ULTRASOUND_H
#define RYLE_ULTRASOUND_H

#include <ryle/nudft.h>

typedef struct ryle_ultrasound ryle_ultrasound;

/* A clutter filter removes what changes slowly over the frames of a call, before any rounding. */
typedef enum {
  RYLE_KEEP_CLUTTER = 0,
  RYLE_POLYNOMIAL_CLUTTER = 1, /* the least-squares polynomial; that of order 0 is the mean */
} ryle_clutter_filter;

enum { RYLE_MAX_CLUTTER_ORDER = 15 };

/* Fills `rows` with some rows of the caller's own matrix: [pixel][value of a frame], as RYLE_CF32.
 */
typedef ryle_status ryle_matrix_reader(void *context, int64_t first_pixel, int64_t pixels,
                                       float *rows);

typedef struct {
  size_t size;
  /* A frame is [wave][element][sample]: real for RF, and complex for IQ. */
  ryle_type type;   /* any sample type; default RYLE_F32 */
  int64_t frames;   /* the most in one call */
  int64_t waves;    /* default 1 */
  int64_t elements; /* default 1 */
  int64_t samples;
  double rate;
  double first_sample_time; /* after time zero */
  double frequency;         /* the centre of the band */
  /* The band that is used. Default: 75% of the frequency, or what the rate allows if that is less.
   */
  double bandwidth;
  /* IQ is the analytic signal times exp(-2 pi i demodulation t), with t counted from time zero.
   * Default: the frequency. */
  double demodulation;

  double pitch;            /* of a linear probe on the x axis, centred on the origin; or else */
  const double *positions; /* [element][x, y, z] */
  /* [wave][2]: a wave's direction is (sin of the first, sin of the second, the rest). Default: 0.
   */
  const double *angles;
  /* Time zero is when the wave passes the origin. Otherwise it is when the first element fires. */
  bool timed_from_origin;
  double sound_speed; /* default 1540 */
  double f_number;    /* the depth over the width of the aperture that is used; 0: all elements */

  /* With a count of 0, x and y span the probe and z the recorded depths, at the given step or at
   * half a wavelength. */
  ryle_grid_axis x, y, z;

  /* Optional. The image is then this matrix times a frame's values as they are, with no Fourier
   * transform. The probe and the timing are not needed, and a count of 0 pixels is 1. */
  ryle_matrix_reader *read_matrix;
  void *context;

  ryle_type precision; /* RYLE_CF16, the default, or RYLE_CI1: only the signs of both operands */
  ryle_clutter_filter clutter;
  int64_t clutter_order;
  /* The device's memory for the matrix and its products. A matrix that needs more is made, or read,
   * in pieces at each call; one that fits is kept. Default: up to half of a GPU's memory. */
  int64_t memory_bytes;
} ryle_ultrasound_config;

typedef struct {
  size_t size;
  const void *samples; /* [frame][wave][element][sample] */
  int64_t frames;      /* default: the config's */
  /* [frame][z][y][x], as RYLE_CF32: the analytic signal in the band, delayed and summed over waves
   * and elements. With RYLE_CI1 it is the correlation of the signs, whose magnitude is at most 1.
   */
  float *images;
  /* Optional; told of the pixels that are done. If it returns false, the call returns RYLE_OK at
   * once, and the images lack the other pixels. */
  ryle_progress *progress;
  void *context;
} ryle_ultrasound_args;

typedef struct {
  size_t size;
  const char *variant; /* of the beamformer */
  ryle_grid_axis x, y, z;
  ryle_grid_axis frequencies; /* of the model; none with the caller's matrix */
  double frequency, sound_speed;
  int64_t pixels, columns; /* of the matrix */
  int64_t pieces;
} ryle_ultrasound_info;

RYLE_API ryle_status ryle_ultrasound_create(ryle_device *device,
                                            const ryle_ultrasound_config *config,
                                            ryle_ultrasound **imager);
RYLE_API void ryle_ultrasound_destroy(ryle_ultrasound *imager);
RYLE_API ryle_status ryle_ultrasound_describe(const ryle_ultrasound *imager,
                                              ryle_ultrasound_info *info);

/* A sample or an entry of the matrix that is not finite gives RYLE_BAD_DATA. */
RYLE_API ryle_status ryle_ultrasound_run(ryle_ultrasound *imager, const ryle_ultrasound_args *args);

typedef enum {
  RYLE_BMODE = 0,            /* each frame's magnitude */
  RYLE_DOPPLER_VELOCITY = 1, /* towards the probe, from the phase between frames */
  RYLE_DOPPLER_POWER = 2,    /* the mean squared magnitude */
} ryle_ultrasound_mode;

typedef struct {
  size_t size;
  ryle_ultrasound_mode mode;
  const float *images;
  int64_t frames;
  float *map; /* [frame][z][y][x] for B-mode, and [z][y][x] for Doppler */
  /* For velocity: frames a second, and the odd number of pixels on each axis over which it is
   * estimated (default 1). Speeds past sound_speed frame_rate / (4 frequency) alias. */
  double frame_rate;
  int64_t smoothing;
} ryle_ultrasound_map_args;

RYLE_API ryle_status ryle_ultrasound_map(const ryle_ultrasound *imager,
                                         const ryle_ultrasound_map_args *args);

typedef struct {
  size_t size;
  ryle_ultrasound_mode mode;
  const float *map;     /* [z][y][x]; the middle plane in y is shown */
  double dynamic_range; /* in dB below the peak; default 40 */
  const float *power;   /* optional, for velocity: it is dimmed where this map is weak */
} ryle_ultrasound_picture;

/* With axes in millimetres, or in pixels if the grid has no steps, and a colour bar. */
RYLE_API ryle_status ryle_ultrasound_write_png(const ryle_ultrasound *imager, const char *path,
                                               bool replace,
                                               const ryle_ultrasound_picture *picture);

/* Reads a table with the columns x, and optionally y and z, as ryle/tables.h does. It must have a
 * row for each element, in their order. `positions` is [element][3]. */
RYLE_API ryle_status ryle_elements_read(const char *path, int64_t elements, double *positions);

#endif
