/* An image's local maxima. */
#include <math.h>
#include <ryle/image.h>

/* A dip to this part of a maximum's value sets it apart from a brighter one along the horizon. */
static const double SEPARATING_DIP = 0.8;

typedef struct {
  int64_t l, m; /* pixels from the centre */
} place;

/* NaN beyond the horizon. Sky outside the image is infinite, since it may rise further there. */
static double value_at(const ryle_image *image, place at) {
  int64_t side = image->pixels, column = at.l + side / 2, row = at.m + side / 2;
  if (column >= 0 && column < side && row >= 0 && row < side)
    return image->values[row * side + column];
  return hypot((double)at.l, (double)at.m) * image->step > 1 - 1e-9 ? NAN : INFINITY;
}

static double value_beside(const ryle_image *image, place at, int east, int north) {
  return value_at(image, (place){at.l + east, at.m + north});
}

/* Of equal neighbours, the first is the maximum. */
static bool is_maximum(const ryle_image *image, place at) {
  double value = value_at(image, at);
  for (int i = 0; i < 9 && value > 0; i++) {
    double other = value_beside(image, at, i % 3 - 1, i / 3 - 1);
    if (other > value || (other == value && i < 4)) return false;
  }
  return value > 0;
}

/* The horizon is a staircase of pixels, and a lobe that it cuts has a maximum on every step. */
static bool is_lower_step(const ryle_image *image, place at) {
  double value = value_at(image, at), horizon = 1 / image->step;
  if (hypot((double)at.l, (double)at.m) < horizon - 1.5) return false;
  for (int way = -1; way <= 1; way += 2)
    for (int halves = 1; halves < 2 * M_PI * horizon; halves++) {
      double angle = atan2((double)at.m, (double)at.l) + way * halves / (2 * horizon), top = 0;
      for (int inwards = 0; inwards < 3; inwards++) {
        double radius = horizon - inwards / 2.0;
        top = fmax(top, value_at(image, (place){llround(radius * cos(angle)),
                                                llround(radius * sin(angle))}));
      }
      if (isinf(top) || top < SEPARATING_DIP * value) break;
      if (top > value) return true;
    }
  return false;
}

/* The top of the paraboloid that has the slopes and curvatures of the 3 x 3 pixels. */
static ryle_peak refine(const ryle_image *image, place at) {
  double centre = value_at(image, at), east = value_beside(image, at, 1, 0),
         west = value_beside(image, at, -1, 0), north = value_beside(image, at, 0, 1),
         south = value_beside(image, at, 0, -1);
  double slope_l = (east - west) / 2, slope_m = (north - south) / 2;
  double ll = east + west - 2 * centre, mm = north + south - 2 * centre;
  double lm = (value_beside(image, at, 1, 1) - value_beside(image, at, -1, 1) -
               value_beside(image, at, 1, -1) + value_beside(image, at, -1, -1)) /
              4;
  double determinant = ll * mm - lm * lm;
  double l = (lm * slope_m - mm * slope_l) / determinant,
         m = (lm * slope_l - ll * slope_m) / determinant;
  if (!(determinant > 0 && fabs(l) <= 1 && fabs(m) <= 1))
    return (ryle_peak){(double)at.l * image->step, (double)at.m * image->step, centre};
  return (ryle_peak){((double)at.l + l) * image->step, ((double)at.m + m) * image->step,
                     centre + (slope_l * l + slope_m * m) / 2};
}

int64_t ryle_image_peaks(const ryle_image *image, int64_t most, ryle_peak *peaks) {
  if (!image || !peaks) return 0;
  int64_t count = 0, first = -(image->pixels / 2), end = first + image->pixels;
  for (place at = {.m = first}; at.m < end; at.m++)
    for (at.l = first; at.l < end; at.l++) {
      if (!is_maximum(image, at) || is_lower_step(image, at)) continue;
      ryle_peak peak = refine(image, at);
      int64_t rank = count;
      for (; rank > 0 && peaks[rank - 1].value < peak.value; rank--)
        if (rank < most) peaks[rank] = peaks[rank - 1];
      if (rank < most) peaks[rank] = peak;
      count += count < most;
    }
  return count;
}
