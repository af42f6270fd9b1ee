/* The quantiles of the spectral kurtosis of Gaussian noise. Its distribution is skewed, and is
 * close to the curve of Pearson's type IV with the same four moments (Nita and Gary 2010). */
#include "core/integers.h"
#include "flagger/problem.h"

#include <math.h>
#include <string.h>

/* The variable is location + scale tan(angle), and the angle's density is proportional to
 * cos(angle)^power exp(slope angle). */
typedef struct {
  double power, slope, location, scale;
} pearson_curve;

static pearson_curve fit_curve(double m) {
  double variance = 4 * m * m / ((m - 1) * (m + 2) * (m + 3));
  double common = (m + 2) * (m + 3) / ((m - 1) * (m + 4) * (m + 5));
  double beta1 = 4 * common * (5 * m - 7) * (5 * m - 7) / ((m + 4) * (m + 5));
  double beta2 = 3 * common * (((m + 98) * m - 185) * m + 78) / ((m + 6) * (m + 7));
  double r = 6 * (beta2 - beta1 - 1) / (2 * beta2 - 3 * beta1 - 6);
  double root = sqrt(16 * (r - 1) - beta1 * (r - 2) * (r - 2));
  return (pearson_curve){.power = r,
                         .slope = r * (r - 2) * sqrt(beta1) / root,
                         .location = 1 - (r - 2) * sqrt(variance * beta1) / 4,
                         .scale = sqrt(variance) * root / 4};
}

enum { STEPS = 1024, REACH = 24 }; /* of the integral, and its reach in widths of the peak */

/* The place, in steps from the end at `density`, where the integral reaches `area`. */
static double find_area(const double *density, int direction, double area) {
  int step = 0;
  for (; step < STEPS - 1 && area > *density; step++, density += direction) area -= *density;
  return step + area / *density;
}

static kurtosis_limits limits_of(int64_t times, double tail) {
  pearson_curve curve = fit_curve((double)times);
  double mode = atan(curve.slope / curve.power), reach = REACH * cos(mode) / sqrt(curve.power);
  double first = fmax(mode - reach, -M_PI / 2), last = fmin(mode + reach, M_PI / 2);
  double width = (last - first) / STEPS, density[STEPS], total = 0;
  for (int i = 0; i < STEPS; i++) {
    double angle = first + (i + 0.5) * width;
    density[i] = exp(curve.power * log(cos(angle) / cos(mode)) + curve.slope * (angle - mode));
    total += density[i];
  }
  double lower = first + width * find_area(density, 1, tail * total);
  double upper = last - width * find_area(density + STEPS - 1, -1, tail * total);
  return (kurtosis_limits){(float)(curve.location + curve.scale * tan(lower)),
                           (float)(curve.location + curve.scale * tan(upper))};
}

/* The limits change slowly, so lengths 3% apart are worked out and the rest interpolated. */
void find_limits(int64_t most_times, double tail, kurtosis_limits *limits) {
  memset(limits, 0, RYLE_FLAGGER_MIN_TIMES * sizeof *limits);
  limits[RYLE_FLAGGER_MIN_TIMES] = limits_of(RYLE_FLAGGER_MIN_TIMES, tail);
  for (int64_t known = RYLE_FLAGGER_MIN_TIMES, next; known < most_times; known = next) {
    next = min64(known + known / 32, most_times);
    kurtosis_limits from = limits[known], to = limits_of(next, tail);
    for (int64_t times = known + 1; times <= next; times++) {
      float share = (float)(times - known) / (float)(next - known);
      limits[times] = (kurtosis_limits){from.lower + share * (to.lower - from.lower),
                                        from.upper + share * (to.upper - from.upper)};
    }
  }
}
