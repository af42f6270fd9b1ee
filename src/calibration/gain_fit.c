/* Alternating least squares: each antenna in turn gets the gain that best fits the others'. Phases
 * are fitted first, so that antennas without a signal are known before they can sway amplitudes. */
#include "calibration/gain_fit.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SWEEPS = 1000 };

static const double SETTLED = 1e-9, LEAST_SNR = 5;

ryle_status gain_fit_allocate(gain_fit *fit, int64_t antennas) {
  size_t count = (size_t)antennas;
  *fit = (gain_fit){antennas, calloc(count * (count + 1) / 2, sizeof *fit->baselines),
                    calloc(count, sizeof *fit->gains), calloc(count, sizeof *fit->snr)};
  return fit->baselines && fit->gains && fit->snr ? RYLE_OK : OUT_OF_MEMORY();
}

void gain_fit_free(gain_fit *fit) {
  free(fit->baselines);
  free(fit->gains);
  free(fit->snr);
}

static baseline_total *stored(const gain_fit *fit, int64_t a, int64_t b) {
  return fit->baselines + (a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b);
}

void gain_fit_add(gain_fit *fit, int64_t first, int64_t second, baseline_total part) {
  stored(fit, first, second)->sum += first <= second ? part.sum : conj(part.sum);
  stored(fit, first, second)->weight += part.weight;
}

static double complex sum_of(const gain_fit *fit, int64_t first, int64_t second) {
  double complex sum = stored(fit, first, second)->sum;
  return first <= second ? sum : conj(sum);
}

static double complex unit(double complex value) { return value != 0 ? value / cabs(value) : 0; }

/* NaN without an autocorrelation, for which some correlators write zeros. */
static double power_of(const gain_fit *fit, int64_t antenna) {
  const baseline_total *own = stored(fit, antenna, antenna);
  return creal(own->sum) > 0 ? creal(own->sum) / own->weight : NAN;
}

/* Until the amplitudes are known, a loud input without the signal must not outweigh the others. */
static double level_of(const gain_fit *fit, int64_t antenna) {
  return power_of(fit, antenna) > 0 ? sqrt(power_of(fit, antenna)) : 1;
}

/* Starts from the phases on the baselines of the antenna that correlates best. */
static void guess_phases(gain_fit *fit) {
  int64_t best = 0;
  double most = 0;
  for (int64_t a = 0; a < fit->antennas; a++) {
    double total = 0;
    for (int64_t b = 0; b < fit->antennas; b++)
      if (b != a) total += cabs(sum_of(fit, a, b)) / level_of(fit, a) / level_of(fit, b);
    if (total > most) best = a;
    most = fmax(most, total);
  }
  for (int64_t a = 0; a < fit->antennas; a++)
    fit->gains[a] = (a == best ? 1 : unit(sum_of(fit, best, a))) / level_of(fit, a);
}

typedef struct {
  double complex gain_sum; /* the best gain is this over `weight` */
  double weight;
} estimate;

static estimate estimate_of(const gain_fit *fit, int64_t antenna) {
  estimate found = {0};
  for (int64_t other = 0; other < fit->antennas; other++) {
    if (other == antenna) continue;
    double complex gain = fit->gains[other];
    found.gain_sum += sum_of(fit, other, antenna) * gain;
    found.weight += stored(fit, other, antenna)->weight * creal(gain * conj(gain));
  }
  return found;
}

/* Without `amplitudes`, each gain keeps the amplitude 1 / level. With them, one of 0 stays 0. */
static void iterate(gain_fit *fit, bool amplitudes) {
  double change = INFINITY;
  for (int sweep = 0; sweep < MOST_SWEEPS && change > SETTLED; sweep++) {
    change = 0;
    for (int64_t a = 0; a < fit->antennas; a++) {
      if (amplitudes && fit->gains[a] == 0) continue;
      estimate best = estimate_of(fit, a);
      if (best.gain_sum == 0) continue;
      double complex gain =
          amplitudes ? best.gain_sum / best.weight : unit(best.gain_sum) / level_of(fit, a);
      change = fmax(change, cabs(gain - fit->gains[a]) / cabs(gain));
      fit->gains[a] = gain;
    }
  }
}

/* A correlation coefficient of N independent samples has a noise of 1 / sqrt(N). */
static int64_t drop_silent_antennas(gain_fit *fit) {
  for (int64_t a = 0; a < fit->antennas; a++) {
    double samples = 0;
    for (int64_t b = 0; b < fit->antennas; b++)
      if (b != a && fit->gains[b] != 0) samples += stored(fit, a, b)->weight;
    double signal = cabs(estimate_of(fit, a).gain_sum);
    fit->snr[a] = signal > 0 ? signal / sqrt(samples * power_of(fit, a)) : 0;
  }
  int64_t kept = 0;
  for (int64_t a = 0; a < fit->antennas; a++) {
    fit->gains[a] = fit->snr[a] < LEAST_SNR ? 0 : unit(fit->gains[a]);
    kept += fit->gains[a] != 0;
  }
  return kept;
}

static void scale_gains(gain_fit *fit, double factor) {
  for (int64_t a = 0; a < fit->antennas; a++) fit->gains[a] *= factor;
}

/* One baseline cannot tell two amplitudes apart. From this start they stay equal. */
static double typical_amplitude(const gain_fit *fit) {
  double sum = 0, weight = 0;
  for (int64_t a = 0; a < fit->antennas; a++) {
    if (fit->gains[a] == 0) continue;
    estimate best = estimate_of(fit, a);
    sum += cabs(best.gain_sum);
    weight += best.weight;
  }
  return sqrt(sum / weight);
}

int64_t gain_fit_solve(gain_fit *fit, bool phases_only) {
  guess_phases(fit);
  iterate(fit, false);
  int64_t kept = drop_silent_antennas(fit);
  if (kept < 2 || !(typical_amplitude(fit) > 0)) {
    scale_gains(fit, 0);
    return 0;
  }
  if (phases_only) return kept;
  scale_gains(fit, typical_amplitude(fit));
  iterate(fit, true);
  double logarithms = 0;
  for (int64_t a = 0; a < fit->antennas; a++)
    if (fit->gains[a] != 0) logarithms += log(cabs(fit->gains[a]));
  scale_gains(fit, exp(-logarithms / (double)kept));
  return kept;
}
