/* An image's sum, through the Fourier transform block. With n = sqrt(1 - l^2 - m^2),
 *
 *   I(l, m) = the sum of Re[V exp(-2 pi i (u l + v m + w (n - 1)))] */
#ifndef RYLE_IMAGING_SKY_SUM_H
#define RYLE_IMAGING_SKY_SUM_H

#include <ryle/device.h>

typedef struct sky_sum sky_sum;

typedef struct {
  int64_t pixels; /* pixel i of either axis lies at (i - pixels / 2) * step */
  double step;
  double largest_uv, largest_w; /* of all terms, in wavelengths */
} sky_grid;

/* Destroy the sum even on failure. */
ryle_status sky_sum_create(ryle_device *device, sky_grid grid, sky_sum **sum);
void sky_sum_destroy(sky_sum *sum);

/* `uvw` is in wavelengths. */
ryle_status sky_sum_add(sky_sum *sum, const double uvw[3], double real, double imag);

/* Writes scale * I as [m][l], with NaN beyond the horizon. */
ryle_status sky_sum_finish(sky_sum *sum, double scale, float *image);

#endif
