/* The non-uniform discrete Fourier transform, between values x at points p and values X at
 * frequencies f, in 1 to 3 dimensions:
 *
 *   forward   X[k] = the sum over j of x[j] exp(-2 pi i p[j] . f[k])
 *   adjoint   x[j] = the sum over k of X[k] exp(+2 pi i p[j] . f[k])
 *
 * Neither is normalised. Every term is summed, with no gridding, and its phase is made when it is
 * needed. */
#ifndef RYLE_NUDFT_H
#define RYLE_NUDFT_H

#include <ryle/device.h>
#include <ryle/samples.h>

typedef struct ryle_nudft ryle_nudft;

typedef enum { RYLE_FORWARD = 0, RYLE_ADJOINT = 1 } ryle_nudft_direction;

/* The limit of the sum, over the dimensions, of the largest |p| times the largest |f|. The
 * coordinates lie on the device, so a call cannot refuse them: past the limit, or if one is not
 * finite, every output is NaN. */
enum { RYLE_NUDFT_MAX_TURNS = 1 << 26 };

/* The coordinates first + i step, for i from 0 to count - 1. */
typedef struct {
  int64_t count;
  double first, step;
} ryle_grid_axis;

typedef struct {
  size_t size;
  ryle_nudft_direction direction;
  int64_t dimensions;
  int64_t points;
  /* Give either the length of a list of frequencies, or a grid of them, which is faster: one axis
   * for each dimension, the slowest first. */
  int64_t frequencies;
  const ryle_grid_axis *grid;
  int64_t batch; /* transforms with the same coordinates; default 1 */
  /* RYLE_CF32, the default, or RYLE_CF16, which allows a variant to round the factors to fp16 for
   * tensor cores. It scales them first, so the values may have any size. */
  ryle_type precision;
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_nudft_config;

/* The pointers are device memory, aligned to 16 bytes. Values are RYLE_CF32, as [batch][point] and
 * [batch][frequency]. The output must not overlap the input. */
typedef struct {
  size_t size;
  const double *points;      /* [point][dimension] */
  const double *frequencies; /* [frequency][dimension]; NULL with a grid */
  const void *input;
  void *output;
  /* Only the first so many points; default: all. The values keep their layout, and outputs at
   * later points are left as they are. */
  int64_t point_count;
  bool add; /* to what the output holds */
} ryle_nudft_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t point_bytes, frequency_bytes, input_bytes, output_bytes;
  int64_t scratch_bytes; /* device memory that the transform holds */
  double operations;     /* 8 for each term */
  /* No output differs from the exact sum by more than this, times the sum of the magnitudes of its
   * transform's inputs. */
  double error_bound;
} ryle_nudft_info;

/* Validates, picks a variant, compiles and allocates. */
RYLE_API ryle_status ryle_nudft_create(ryle_device *device, const ryle_nudft_config *config,
                                       ryle_nudft **nudft);
RYLE_API void ryle_nudft_destroy(ryle_nudft *nudft);
RYLE_API ryle_status ryle_nudft_describe(const ryle_nudft *nudft, ryle_nudft_info *info);

/* Only enqueues, so a CUDA graph can capture it. A transform serves one stream at a time. */
RYLE_API ryle_status ryle_nudft_run(ryle_nudft *nudft, ryle_stream stream,
                                    const ryle_nudft_args *args);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_nudft_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
