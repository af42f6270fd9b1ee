#include "formats/levels.h"

#include <math.h>

enum { MOST_SAMPLED = 512 };

/* In median absolute deviations: 8 sigma of normal noise, and 6 of the power of one sample. */
static const double OUTLIER = 12;

/* A rise must outlast this, or a share of the time for which the scale had fitted. */
static const double LONGEST_PULSE_SECONDS = 0.5, PATIENCE = 1. / 8;

static bool is_usable(float value) { return value != 0 && isfinite(value); }

/* By Hoare's selection, which reorders the values. */
static float median_of(float *values, int count) {
  int middle = count / 2;
  for (int first = 0, last = count - 1; first < last;) {
    float pivot = values[middle];
    int low = first, high = last;
    while (low <= high) {
      while (values[low] < pivot) low++;
      while (pivot < values[high]) high--;
      if (low > high) break;
      float swapped = values[low];
      values[low++] = values[high];
      values[high--] = swapped;
    }
    if (high < middle) first = low;
    if (middle < low) last = high;
  }
  return values[middle];
}

/* Evenly spaced among the usable values, however few those are. */
static int take_sample(const float *values, int64_t count, int64_t stride, float *sample) {
  int64_t usable = 0, due = 0;
  int taken = 0;
  for (int64_t i = 0; i < count; i++) usable += is_usable(values[i * stride]);
  for (int64_t i = 0; i < count; i++) {
    if (!is_usable(values[i * stride]) || (due += MOST_SAMPLED) < usable) continue;
    due -= usable;
    sample[taken++] = values[i * stride];
  }
  return taken;
}

levels robust_levels(const float *values, int64_t count, int64_t stride) {
  float sample[MOST_SAMPLED];
  int taken = take_sample(values, count, stride, sample);
  if (!taken) return (levels){0};
  float median = median_of(sample, taken);
  for (int i = 0; i < taken; i++) sample[i] = fabsf(sample[i] - median);
  double reach = OUTLIER * median_of(sample, taken), sum = 0, squares = 0;
  if (reach == 0) reach = INFINITY; /* most values are the same */
  int64_t used = 0;
  for (int64_t i = 0; i < count; i++) {
    double offset = (double)values[i * stride] - median;
    if (!is_usable(values[i * stride]) || fabs(offset) > reach) continue;
    used++;
    sum += offset;
    squares += offset * offset;
  }
  double shift = sum / (double)used;
  return (levels){median + shift, sqrt(fmax(squares / (double)used - shift * shift, 0)), used};
}

bool level_has_moved(level_follower *follower, level_fit fit, double seconds) {
  if (fit == LEVEL_FITS) {
    *follower = (level_follower){.held = follower->held + follower->risen + seconds};
    return false;
  }
  follower->risen += seconds;
  if (fit == LEVEL_TOO_HIGH &&
      follower->risen <= fmin(LONGEST_PULSE_SECONDS, PATIENCE * follower->held))
    return false;
  *follower = (level_follower){.held = seconds};
  return true;
}
