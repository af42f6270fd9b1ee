/* An image's local maxima. */
#include <math.h>
#include <ryle/image.h>

/* Of equal neighbours, the first is the maximum. A neighbour beyond the horizon does not count. */
static bool is_maximum(const float *pixel, int64_t stride) {
  for (int row = -1; row <= 1; row++)
    for (int column = -1; column <= 1; column++) {
      const float *other = pixel + row * stride + column;
      if (*other > *pixel || (*other == *pixel && other < pixel)) return false;
    }
  return *pixel > 0;
}

/* The top of the paraboloid that has the slopes and curvatures of the 3 x 3 pixels, in pixels. */
static ryle_peak refine(const float *pixel, int64_t stride) {
  double centre = *pixel, east = pixel[1], west = pixel[-1], north = pixel[stride],
         south = pixel[-stride];
  double slope_l = (east - west) / 2, slope_m = (north - south) / 2;
  double ll = east + west - 2 * centre, mm = north + south - 2 * centre;
  double lm =
      ((double)pixel[stride + 1] - pixel[stride - 1] - pixel[1 - stride] + pixel[-1 - stride]) / 4;
  double determinant = ll * mm - lm * lm;
  double l = (lm * slope_m - mm * slope_l) / determinant,
         m = (lm * slope_l - ll * slope_m) / determinant;
  if (!(determinant > 0 && fabs(l) <= 1 && fabs(m) <= 1)) return (ryle_peak){0, 0, centre};
  return (ryle_peak){l, m, centre + (slope_l * l + slope_m * m) / 2};
}

int64_t ryle_image_peaks(const ryle_image *image, int64_t most, ryle_peak *peaks) {
  if (!image || !peaks) return 0;
  int64_t count = 0, side = image->pixels, middle = side / 2;
  for (int64_t row = 1; row < side - 1; row++)
    for (int64_t column = 1; column < side - 1; column++) {
      const float *pixel = image->values + row * side + column;
      if (!is_maximum(pixel, side)) continue;
      ryle_peak peak = refine(pixel, side);
      peak.l = (peak.l + (double)(column - middle)) * image->step;
      peak.m = (peak.m + (double)(row - middle)) * image->step;
      int64_t place = count;
      for (; place > 0 && peaks[place - 1].value < peak.value; place--)
        if (place < most) peaks[place] = peaks[place - 1];
      if (place < most) peaks[place] = peak;
      count += count < most;
    }
  return count;
}
