/* From complex images to B-mode and Doppler maps. */
#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <ryle/ultrasound.h>
#include <stdlib.h>

enum { STRIP_PIXELS = 512, MOST_SMOOTHING = 255 };

static void take_magnitudes(const float *images, int64_t count, float *map) {
#pragma omp parallel for
  for (int64_t i = 0; i < count; i++) {
    double real = images[2 * i], imag = images[2 * i + 1];
    map[i] = (float)sqrt(real * real + imag * imag);
  }
}

/* Each pixel's sum of s[frame + lag] conj(s[frame]), into zeroed `sums`. */
static void correlate_frames(const ryle_ultrasound_map_args *args, int64_t pixels, int lag,
                             double *sums) {
#pragma omp parallel for
  for (int64_t first = 0; first < pixels; first += STRIP_PIXELS)
    for (int64_t frame = 0; frame + lag < args->frames; frame++) {
      const float *early = args->images + 2 * frame * pixels, *late = early + 2 * pixels * lag;
      for (int64_t i = 2 * first; i < 2 * min64(first + STRIP_PIXELS, pixels); i += 2) {
        sums[i] += (double)late[i] * early[i] + (double)late[i + 1] * early[i + 1];
        sums[i + 1] += (double)late[i + 1] * early[i] - (double)late[i] * early[i + 1];
      }
    }
}

/* Sums the neighbours within `reach` on an axis of `count` pixels that lie `stride` apart. */
static void smooth_axis(const double *from, int64_t pixels, int64_t count, int64_t stride,
                        int64_t reach, double *to) {
#pragma omp parallel for
  for (int64_t i = 0; i < pixels; i++) {
    int64_t place = i / stride % count;
    to[2 * i] = to[2 * i + 1] = 0;
    for (int64_t j = -min64(reach, place); j <= min64(reach, count - 1 - place); j++) {
      to[2 * i] += from[2 * (i + j * stride)];
      to[2 * i + 1] += from[2 * (i + j * stride) + 1];
    }
  }
}

/* Kasai's estimator. A scatterer that approaches echoes earlier, so its phase advances. */
static void estimate_velocity(const ryle_ultrasound_info *info,
                              const ryle_ultrasound_map_args *args, double *sums) {
  int64_t pixels = info->pixels, reach = args->smoothing / 2;
  double *smooth = sums + 2 * pixels;
  correlate_frames(args, pixels, 1, sums);
  smooth_axis(sums, pixels, info->x.count, 1, reach, smooth);
  smooth_axis(smooth, pixels, info->y.count, info->x.count, reach, sums);
  smooth_axis(sums, pixels, info->z.count, info->x.count * info->y.count, reach, smooth);
  double per_radian = info->sound_speed * args->frame_rate / (4 * M_PI * info->frequency);
#pragma omp parallel for
  for (int64_t i = 0; i < pixels; i++)
    args->map[i] = (float)(per_radian * atan2(smooth[2 * i + 1], smooth[2 * i]));
}

static ryle_status check_velocity(const ryle_ultrasound_info *info,
                                  const ryle_ultrasound_map_args *args) {
  if (args->frames < 2)
    return FAIL(RYLE_INVALID, "velocity needs 2 frames or more, but there is 1");
  if (!(args->frame_rate > 0 && info->frequency > 0 && info->sound_speed > 0))
    return FAIL(RYLE_INVALID, "velocity needs a frame rate, a frequency and a sound speed above 0");
  TRY(check_range("the smoothing", args->smoothing, 0, MOST_SMOOTHING));
  if (args->smoothing % 2 || !args->smoothing) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the smoothing is %" PRId64 " pixels; it must be odd", args->smoothing);
}

ryle_status ryle_ultrasound_map(const ryle_ultrasound *imager,
                                const ryle_ultrasound_map_args *args) {
  ryle_ultrasound_info info = {.size = sizeof info};
  ryle_ultrasound_map_args ours;
  TRY(ryle_ultrasound_describe(imager, &info));
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_range("mode", ours.mode, RYLE_BMODE, RYLE_DOPPLER_POWER));
  TRY(check_given("images", ours.images));
  TRY(check_given("map", ours.map));
  TRY(check_range("frames", ours.frames, 1, INT32_MAX));
  if (ours.mode == RYLE_BMODE) {
    take_magnitudes(ours.images, ours.frames * info.pixels, ours.map);
    return RYLE_OK;
  }
  if (ours.mode == RYLE_DOPPLER_VELOCITY) TRY(check_velocity(&info, &ours));
  double *sums = calloc((size_t)info.pixels, sizeof(double[4]));
  if (!sums) return OUT_OF_MEMORY();
  if (ours.mode == RYLE_DOPPLER_VELOCITY) {
    estimate_velocity(&info, &ours, sums);
  } else {
    correlate_frames(&ours, info.pixels, 0, sums);
    for (int64_t i = 0; i < info.pixels; i++)
      ours.map[i] = (float)(sums[2 * i] / (double)ours.frames);
  }
  free(sums);
  return RYLE_OK;
}
