/* What every variant of the Doppler block gets, and the arithmetic that C and CUDA share. */
#ifndef RYLE_DOPPLER_DOPPLER_ABI_H
#define RYLE_DOPPLER_DOPPLER_ABI_H

#include "core/codec.h"

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

enum { DOPPLER_THREADS = 128 };

/* The pointers are device memory. */
typedef struct {
  float *images, *map;
  const float *basis;
  double *sums; /* [2][pixel], complex: each pass of the smoothing goes from one to the other */
  double per_radian;
  int shape[3], pixels, frames, components;
  int lag;   /* 0 for power, and 1 for velocity */
  int reach; /* of the smoothing, to each side */
  int axis;  /* that a pass smooths, from 0 to 2 */
} doppler_call;

/* Adds s[frame + lag] conj(s[frame]). */
CODEC_FUNCTION void add_lag_product(const doppler_call *call, long long frame, long long pixel,
                                    double sum[2]) {
  const float *early = call->images + 2 * (frame * call->pixels + pixel);
  const float *late = early + 2LL * call->pixels * call->lag;
  sum[0] += (double)late[0] * early[0] + (double)late[1] * early[1];
  sum[1] += (double)late[1] * early[0] - (double)late[0] * early[1];
}

CODEC_FUNCTION void store_lag_sum(const doppler_call *call, long long pixel, const double sum[2]) {
  if (call->lag)
    call->sums[2 * pixel] = sum[0], call->sums[2 * pixel + 1] = sum[1];
  else
    call->map[pixel] = (float)(sum[0] / call->frames);
}

/* The last pass gives the velocity. */
CODEC_FUNCTION void smooth_pixel(const doppler_call *call, long long pixel) {
  long long stride = 1, half = 2LL * call->pixels;
  for (int d = 2; d > call->axis; d--) stride *= call->shape[d];
  int length = call->shape[call->axis], place = (int)(pixel / stride % length);
  const double *from = call->sums + call->axis % 2 * half + 2 * pixel;
  double real = 0, imag = 0;
  for (int i = -call->reach; i <= call->reach; i++)
    if (place + i >= 0 && place + i < length)
      real += from[2 * i * stride], imag += from[2 * i * stride + 1];
  double *to = call->sums + (1 - call->axis % 2) * half + 2 * pixel;
  if (call->axis < 2)
    to[0] = real, to[1] = imag;
  else
    call->map[pixel] = (float)(call->per_radian * atan2(imag, real));
}

#endif
