/* The direct Fourier sum: with n = sqrt(1 - l^2 - m^2),
 *
 *   I(l, m) = the sum of Re[V exp(-2 pi i (u l + v m + w (n - 1)))] */
#ifndef RYLE_PIPELINE_IMAGE_FOURIER_SUM_H
#define RYLE_PIPELINE_IMAGE_FOURIER_SUM_H

#include <ryle/status.h>

typedef struct fourier_sum fourier_sum;

typedef struct {
  double u, v, w; /* in wavelengths */
  float real, imag;
} fourier_term;

/* Pixel i of either axis lies at (i - pixels / 2) * step. */
ryle_status fourier_sum_create(int64_t pixels, double step, fourier_sum **sum);
void fourier_sum_destroy(fourier_sum *sum);
void fourier_sum_add(fourier_sum *sum, const fourier_term *term);

/* Writes scale * I as [m][l], with NaN beyond the horizon. */
void fourier_sum_finish(fourier_sum *sum, double scale, float *image);

#endif
