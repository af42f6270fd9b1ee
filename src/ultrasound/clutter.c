#include "ultrasound/clutter.h"

#include <math.h>
#include <ryle/ultrasound.h>

static double dot(const double *a, const double *b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* Each is time times the one before, made orthogonal to all. Plain powers would lose digits. */
void make_clutter_basis(int64_t order, int64_t frames, double *basis) {
  for (double *next = basis; next <= basis + order * frames; next += frames) {
    for (int64_t i = 0; i < frames; i++)
      next[i] = next == basis ? 1 : next[i - frames] * (double)(2 * i + 1 - frames);
    for (const double *earlier = basis; earlier < next; earlier += frames) {
      double share = dot(earlier, next, frames);
      for (int64_t i = 0; i < frames; i++) next[i] -= share * earlier[i];
    }
    double length = sqrt(dot(next, next, frames));
    for (int64_t i = 0; i < frames; i++) next[i] /= length;
  }
}

/* In doubles, since tissue can be 60 dB above the blood that is left. */
void remove_clutter(const double *basis, int64_t order, int64_t frames, float *values,
                    int64_t width, int64_t stride) {
  double shares[RYLE_MAX_CLUTTER_ORDER + 1][CLUTTER_MOST_WIDTH] = {{0}};
  for (int64_t frame = 0; frame < frames; frame++)
    for (int64_t k = 0; k <= order; k++)
      for (int64_t i = 0; i < width; i++)
        shares[k][i] += basis[k * frames + frame] * values[frame * stride + i];
  for (int64_t frame = 0; frame < frames; frame++) {
    double clutter[CLUTTER_MOST_WIDTH] = {0};
    for (int64_t k = 0; k <= order; k++)
      for (int64_t i = 0; i < width; i++) clutter[i] += basis[k * frames + frame] * shares[k][i];
    float *row = values + frame * stride;
    for (int64_t i = 0; i < width; i++) row[i] = (float)(row[i] - clutter[i]);
  }
}
