/* Ultrasound images: delay-and-sum or a matrix product, a clutter filter, and Doppler maps. It is
 * for research, and not for diagnosis. Part of libryle-io.
 *
 * x runs along the probe, y across it and z into the medium. All units are SI, and angles are in
 * radians. Samples, images and maps are host memory unless a call says otherwise. */
#ifndef RYLE_ULTRASOUND_H
#define RYLE_ULTRASOUND_H

#include <ryle/delay_sum.h>
#include <ryle/doppler.h>
#include <ryle/nudft.h>

typedef struct ryle_ultrasound ryle_ultrasound;

/* A clutter filter removes tissue over the frames of a call: from delay-and-sum's images, on the
 * device, or from a matrix's samples, before any rounding. */
typedef enum {
  RYLE_KEEP_CLUTTER = 0,
  RYLE_POLYNOMIAL_CLUTTER = 1, /* the least-squares polynomial; that of order 0 is the mean */
  RYLE_SVD_CLUTTER = 2,        /* the `clutter_order` strongest singular components; needs LAPACK */
} ryle_clutter_filter;

enum { RYLE_MAX_CLUTTER_ORDER = 15 }; /* of a polynomial */

typedef struct {
  double from, to;
  double step; /* default: a quarter of the wavelength over the probe's width */
} ryle_angle_span;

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
  /* Between the points at which the band's filter halves the amplitude. The default is that of
   * ryle/delay_sum.h or, with RYLE_CI1, 75% of the frequency. */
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

  /* RYLE_CF16, the default, or RYLE_CI1: only the signs of a matrix and of its operand. Without
   * `read_matrix`, the first is delay-and-sum, and the second a model of plane waves. */
  ryle_type precision;
  ryle_clutter_filter clutter;
  int64_t clutter_order;
  /* The device's memory for the matrix and its products. A matrix that needs more is made, or read,
   * in pieces at each call; one that fits is kept. Default: up to half of a GPU's memory. For
   * delay-and-sum it bounds the frames that a GPU takes at once, but not below 16. */
  int64_t memory_bytes;

  double taper; /* this and the next are as in ryle/delay_sum.h */
  ryle_interpolation interpolation;

  /* With a pitch: a matrix probe has rows that follow each other in y, `row_pitch` apart (default:
   * the pitch). A convex one is bent backwards round a radius, with its middle at the origin. With
   * positions, a radius only tells where the elements face and where a sector's rays meet. */
  int32_t rows;
  double row_pitch, radius;
  const double *normals; /* [element][x, y, z], of length 1; default +z, or as the radius gives */

  /* Waves that are not plane. A source before the probe is a focus, and any other diverges. */
  double focus;          /* the sources' distance from the origin, along each wave's direction */
  const double *sources; /* or [wave][x, y, z]; a wave whose x is NaN has none */
  /* The focus's depth over the width of the elements that fire; 0: all of them. */
  double transmit_f_number;
  /* Optional, [wave]: when each passes its source or, if it is plane, the origin. */
  const double *wave_times;
  /* Instead of all that and the angles, [wave][element]: when each fires; NaN if it does not. */
  const double *delays;

  /* If either is not all 0, the pixels lie on rays from the origin or from the centre of a convex
   * probe. Then x and y are these angles, and z is the depth along a ray from the probe's face. A
   * ray's direction is (sin x cos y, sin y, cos x cos y). */
  ryle_angle_span sector, sector_y;
} ryle_ultrasound_config;

typedef struct {
  size_t size;
  const void *samples; /* [frame][wave][element][sample] */
  int64_t frames;      /* default: the config's */
  /* [frame][z][y][x], as RYLE_CF32: the analytic signal in the band, delayed and summed over waves
   * and elements. With RYLE_CI1 it is the correlation of the signs, whose magnitude is at most 1.
   */
  float *images;
  /* Optional; told how many of the pixels' worth are done. If it returns false, the call returns
   * RYLE_OK at once, and the images are not whole. */
  ryle_progress *progress;
  void *context;
  /* Delay-and-sum can work in device memory, in the order of a stream of the caller's. It copies
   * nothing that is aligned to 16 bytes. */
  int32_t samples_on_device, images_on_device; /* true or false */
  ryle_stream stream;
} ryle_ultrasound_args;

typedef struct {
  size_t size;
  const char *variant; /* of delay-and-sum, or of the beamformer */
  ryle_grid_axis x, y, z;
  ryle_grid_axis frequencies; /* of the 1-bit model; otherwise none */
  double frequency, sound_speed;
  int64_t pixels;
  int64_t columns, pieces; /* of the matrix; 0 for delay-and-sum */
  int64_t is_sector;       /* true or false */
  double radius, apex;     /* of a sector: its rays start at z = apex, this far behind the face */
  ryle_grid_axis box[3];   /* x, y and z of ryle_ultrasound_to_box */
  int64_t scratch_bytes;   /* device memory that delay-and-sum holds */
} ryle_ultrasound_info;

RYLE_API ryle_status ryle_ultrasound_create(ryle_device *device,
                                            const ryle_ultrasound_config *config,
                                            ryle_ultrasound **imager);
RYLE_API void ryle_ultrasound_destroy(ryle_ultrasound *imager);
RYLE_API ryle_status ryle_ultrasound_describe(const ryle_ultrasound *imager,
                                              ryle_ultrasound_info *info);

/* It has finished when it returns. A sample or an entry of the matrix that is not finite gives
 * RYLE_BAD_DATA. */
RYLE_API ryle_status ryle_ultrasound_run(ryle_ultrasound *imager, const ryle_ultrasound_args *args);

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
  /* If true, the images and the map are device memory, and the call only enqueues. */
  int64_t on_device;
  ryle_stream stream;
} ryle_ultrasound_map_args;

/* An imager makes one map at a time. */
RYLE_API ryle_status ryle_ultrasound_map(const ryle_ultrasound *imager,
                                         const ryle_ultrasound_map_args *args);

/* Interpolates one map of a sector in the box round it, [z][y][x], with 0 outside. Velocities,
 * which may alias, are those of the nearest pixel. Other grids are their own box. */
RYLE_API ryle_status ryle_ultrasound_to_box(const ryle_ultrasound *imager,
                                            ryle_ultrasound_mode mode, const float *map,
                                            float *box);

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

/* A NIfTI-1 file of maps or images in the imager's box, to which volumes are appended. Its
 * coordinates are the probe's, in millimetres. */
typedef struct ryle_nifti ryle_nifti;

enum { RYLE_NIFTI_MAX_LENGTH = 32767 }; /* of each axis, and of the volumes */

/* The type is RYLE_F32 or RYLE_CF32. Volumes are `seconds` apart, or 0 if that is not known. */
RYLE_API ryle_status ryle_nifti_create(const ryle_ultrasound *imager, const char *path,
                                       bool replace, ryle_type type, double seconds,
                                       ryle_nifti **nifti);
RYLE_API ryle_status ryle_nifti_append(ryle_nifti *nifti, const void *data, int64_t volumes);
RYLE_API ryle_status ryle_nifti_close(ryle_nifti *nifti,
                                      ryle_status status); /* as ryle_npy_close */

/* Reads a table with the columns x, and optionally y and z, as ryle/tables.h does. It must have a
 * row for each element, in their order. `positions` is [element][3]. */
RYLE_API ryle_status ryle_elements_read(const char *path, int64_t elements, double *positions);

/* The same for the sources of up to `most` waves, which it counts. */
RYLE_API ryle_status ryle_sources_read(const char *path, int64_t most, double *sources,
                                       int64_t *waves);

#endif
