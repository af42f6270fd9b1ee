#include "pipeline/sinks/pulse.h"

#include "core/integers.h"

#include <math.h>

enum { LEAST_NOISE_BINS = 4, CLIPPING_ROUNDS = 16 };
/* Wings and further components lie outside the best boxcar. Noise loses 0.05% of its rms to this.
 */
static const double CLIP_SIGMAS = 4;

typedef struct {
  int64_t first, width;
  double sum;
} boxcar;

typedef struct {
  double mean, deviation;
} noise;

/* The one whose sum above the baseline is largest for the root of its width. */
static boxcar best_boxcar(const double *profile, int64_t bins, double baseline) {
  boxcar best = {0, 1, profile[0] - baseline};
  for (int64_t width = 1; width <= bins / 2; width += 1 + width / 8) {
    double sum = -(double)width * baseline;
    for (int64_t bin = 0; bin < width; bin++) sum += profile[bin];
    double to_beat = best.sum * sqrt((double)width / (double)best.width);
    for (int64_t first = 0; first < bins; first++) {
      if (sum > to_beat) best = (boxcar){first, width, to_beat = sum};
      sum += profile[(first + width) % bins] - profile[first];
    }
  }
  return best;
}

static noise noise_outside(const double *profile, const double *counts, int64_t bins,
                           boxcar pulse) {
  int64_t margin = min64(pulse.width, (bins - pulse.width) / 6);
  noise found = {0, INFINITY};
  for (int round = 0; round < CLIPPING_ROUNDS; round++) {
    double count = 0, sum = 0, squares = 0;
    for (int64_t i = pulse.width + margin; i < bins - margin; i++) {
      int64_t bin = (pulse.first + i) % bins;
      double excess = profile[bin] - found.mean;
      if (counts[bin] == 0 || fabs(excess) > CLIP_SIGMAS * found.deviation) continue;
      count++;
      sum += excess;
      squares += excess * excess;
    }
    if (count < LEAST_NOISE_BINS) return round ? found : (noise){0, NAN};
    found =
        (noise){found.mean + sum / count, sqrt(fmax(squares - sum * sum / count, 0) / (count - 1))};
  }
  return found;
}

ryle_pulse find_pulse(const double *profile, const double *counts, int64_t bins) {
  noise off = noise_outside(profile, counts, bins, best_boxcar(profile, bins, 0));
  boxcar pulse = best_boxcar(profile, bins, off.mean);
  double width = (double)pulse.width;
  return (ryle_pulse){.snr = pulse.sum / (off.deviation * sqrt(width)),
                      .phase = fmod(((double)pulse.first + width / 2) / (double)bins, 1),
                      .width = width / (double)bins};
}
