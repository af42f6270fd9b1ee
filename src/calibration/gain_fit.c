/* Alternating least squares: each antenna in turn gets the gain that best fits the others'. Phases
 * are fitted first, so that antennas without a signal are known before they can sway amplitudes. */
#include "calibration/gain_fit.h"

#include "calibration/gain_check.h"
#include "core/error.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SWEEPS = 1000 };

static const double SETTLED = 1e-9, LEAST_SNR = 5;

ryle_status gain_fit_allocate(gain_fit *fit, int64_t antennas) {
  size_t count = (size_t)antennas;
  *fit = (gain_fit){.antennas = antennas,
                    .efficiency = 1,
                    .baselines =
                        calloc(count * (count + 1) / 2, (FIT_PARTS + 1) * sizeof *fit->baselines),
                    .gains = calloc(count, sizeof *fit->gains),
                    .snr = calloc(count, sizeof *fit->snr),
                    .explained = calloc(count, sizeof *fit->explained),
                    .failed = calloc(count, sizeof *fit->failed)};
  return fit->baselines && fit->gains && fit->snr && fit->explained && fit->failed
             ? RYLE_OK
             : OUT_OF_MEMORY();
}

void gain_fit_free(gain_fit *fit) {
  free(fit->baselines);
  free(fit->gains);
  free(fit->snr);
  free(fit->explained);
  free(fit->failed);
}

static baseline_total *stored(const gain_fit *fit, int64_t a, int64_t b) {
  return gain_fit_part(fit, FIT_PARTS, a < b ? a : b, a < b ? b : a);
}

void gain_fit_add(gain_fit *fit, int64_t first, int64_t second, int band, int span,
                  baseline_total part) {
  const int parts[] = {band, FIT_BANDS + span, FIT_PARTS};
  for (int i = 0; i < 3; i++) {
    baseline_total *total = first <= second ? gain_fit_part(fit, parts[i], first, second)
                                            : gain_fit_part(fit, parts[i], second, first);
    total->sum += first <= second ? part.sum : conj(part.sum);
    total->weight += part.weight;
  }
}

static double complex sum_of(const gain_fit *fit, int64_t first, int64_t second) {
  double complex sum = stored(fit, first, second)->sum;
  return first <= second ? sum : conj(sum);
}

static double complex unit(double complex value) { return value != 0 ? value / cabs(value) : 0; }

double gain_fit_power(const gain_fit *fit, int64_t antenna) {
  const baseline_total *own = stored(fit, antenna, antenna);
  return creal(own->sum) > 0 ? creal(own->sum) / own->weight : NAN;
}

/* Until the amplitudes are known, a loud input without the signal must not outweigh the others. */
static double level_of(const gain_fit *fit, int64_t antenna) {
  return gain_fit_power(fit, antenna) > 0 ? sqrt(gain_fit_power(fit, antenna)) : 1;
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
    if (!fit->failed[a])
      fit->snr[a] =
          signal > 0 ? fit->efficiency * signal / sqrt(samples * gain_fit_power(fit, a)) : 0;
  }
  int64_t kept = 0;
  for (int64_t a = 0; a < fit->antennas; a++) {
    fit->gains[a] = fit->failed[a] || fit->snr[a] < LEAST_SNR ? 0 : unit(fit->gains[a]);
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

/* Returns how many antennas have a signal. */
static int64_t fit_phases(gain_fit *fit) {
  for (int64_t a = 0; a < fit->antennas; a++)
    for (int64_t b = 0; fit->failed[a] && b < fit->antennas; b++)
      if (b != a) *stored(fit, a, b) = (baseline_total){0};
  guess_phases(fit);
  iterate(fit, false);
  int64_t kept = drop_silent_antennas(fit);
  return kept >= 2 && typical_amplitude(fit) > 0 ? kept : 0;
}

/* Leaves out the antennas that fail the check, until the rest pass it. */
static int64_t fit_trusted(gain_fit *fit) {
  int64_t heard = fit_phases(fit);
  for (int64_t kept = heard; 2 * kept > heard; kept = fit_phases(fit)) {
    scale_gains(fit, typical_amplitude(fit));
    iterate(fit, true);
    if (!gain_fit_check(fit)) return kept;
  }
  scale_gains(fit, 0);
  return 0;
}

int64_t gain_fit_solve(gain_fit *fit, bool phases_only) {
  for (int64_t a = 0; a < fit->antennas; a++) fit->explained[a] = NAN;
  int64_t kept = fit_trusted(fit);
  if (kept && phases_only) return fit_phases(fit);
  double logarithms = 0;
  for (int64_t a = 0; a < fit->antennas; a++)
    if (fit->gains[a] != 0) logarithms += log(cabs(fit->gains[a]));
  if (kept) scale_gains(fit, exp(-logarithms / (double)kept));
  return kept;
}
