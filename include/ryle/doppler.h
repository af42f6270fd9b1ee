/* What ultrasound does with an ensemble of complex images, s[frame][pixel], along its frames: it
 * removes clutter, and makes maps. ryle/ultrasound.h chooses the clutter and scales the maps. */
#ifndef RYLE_DOPPLER_H
#define RYLE_DOPPLER_H

#include <ryle/device.h>

typedef struct ryle_doppler ryle_doppler;

typedef enum {
  RYLE_BMODE = 0,            /* each frame's magnitude */
  RYLE_DOPPLER_VELOCITY = 1, /* towards the probe, from the phase between frames */
  RYLE_DOPPLER_POWER = 2,    /* the mean squared magnitude */
} ryle_ultrasound_mode;

typedef struct {
  size_t size;
  int64_t shape[3];    /* of an image, the slowest axis first; a length of 0 is 1 */
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_doppler_config;

/* The pointers are device memory, aligned to the size of one of their values. Give components to
 * remove, a map, or both; the map is then of what is left. */
typedef struct {
  size_t size;
  void *images; /* [frame][pixel], as RYLE_CF32; written only to remove components */
  int64_t frames;
  /* Orthonormal vectors u, as [component][frame] of RYLE_CF32. Each pixel loses u (conj(u) . s). */
  const void *basis;
  int64_t components;
  float *map; /* [frame][pixel] for B-mode, and [pixel] for Doppler */
  ryle_ultrasound_mode mode;
  /* Velocity is `per_radian` times the phase of the sum of s[n + 1] conj(s[n]), over the frames and
   * over an odd number of pixels on each axis (default 1). */
  double per_radian;
  int64_t smoothing;
} ryle_doppler_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t scratch_bytes; /* device memory that the block holds */
} ryle_doppler_info;

RYLE_API ryle_status ryle_doppler_create(ryle_device *device, const ryle_doppler_config *config,
                                         ryle_doppler **block);
RYLE_API void ryle_doppler_destroy(ryle_doppler *block);
RYLE_API ryle_status ryle_doppler_describe(const ryle_doppler *block, ryle_doppler_info *info);

/* Only enqueues, so a CUDA graph can capture it. A block serves one stream at a time. */
RYLE_API ryle_status ryle_doppler_run(ryle_doppler *block, ryle_stream stream,
                                      const ryle_doppler_args *args);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_doppler_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
