#include "calibration/gain_check.h"

#include <math.h>

/* With a quarter of an input's signal unexplained, its amplitude may be 13% low. */
static const double MOST_UNEXPLAINED = 0.25, SIGNIFICANT = 5;

/* A bad input spoils the others' baselines with it, so only those near the worst go at once. */
static const double NEAR_WORST = 0.8;

/* Sums of squares over one antenna's baselines, in units of their noise if that is known. */
typedef struct {
  double data, residual;
  double noise; /* what noise alone would add to each */
} antenna_squares;

/* The variance of a sum of weight 1. Without autocorrelations, only relative values count. */
static double variance_of(const gain_fit *fit, int64_t a, int64_t b, bool *known) {
  double variance = gain_fit_power(fit, a) * gain_fit_power(fit, b) / pow(fit->efficiency, 2);
  *known = variance > 0;
  return *known ? variance : fit->typical_variance;
}

/* The source's flux may differ from part to part, but its phase may not. */
static double source_flux(const gain_fit *fit, int part) {
  double sum = 0, weight = 0;
  for (int64_t hi = 0; hi < fit->antennas; hi++)
    for (int64_t lo = 0; lo < hi; lo++) {
      double complex model = conj(fit->gains[lo]) * fit->gains[hi];
      if (model == 0) continue;
      const baseline_total *total = gain_fit_part(fit, part, lo, hi);
      double variance = variance_of(fit, lo, hi, &(bool){0});
      sum += creal(total->sum * conj(model)) / variance;
      weight += total->weight * creal(model * conj(model)) / variance;
    }
  return sum > 0 ? sum / weight : 0;
}

static void add_part(const gain_fit *fit, int part, double flux, int64_t antenna,
                     antenna_squares *squares) {
  for (int64_t other = 0; other < fit->antennas; other++) {
    int64_t lo = other < antenna ? other : antenna, hi = other + antenna - lo;
    const baseline_total *total = gain_fit_part(fit, part, lo, hi);
    if (other == antenna || fit->gains[other] == 0 || total->weight == 0) continue;
    bool known;
    double variance = total->weight * variance_of(fit, lo, hi, &known);
    double complex rest = total->sum - total->weight * flux * conj(fit->gains[lo]) * fit->gains[hi];
    squares->data += creal(total->sum * conj(total->sum)) / variance;
    squares->residual += creal(rest * conj(rest)) / variance;
    squares->noise += known;
  }
}

/* The share of the signal that is left, or 0 if noise could account for that. */
static double unexplained(const gain_fit *fit, const double *fluxes, int first, int end,
                          int64_t antenna) {
  antenna_squares squares = {0};
  for (int part = first; part < end; part++) add_part(fit, part, fluxes[part], antenna, &squares);
  double excess = squares.residual - squares.noise;
  if (excess <= SIGNIFICANT * sqrt(squares.noise) + (squares.noise > 0) * SIGNIFICANT) return 0;
  return excess / fmax(squares.data - squares.noise, excess);
}

int64_t gain_fit_check(gain_fit *fit) {
  double fluxes[FIT_PARTS], worst = 0;
  fit->typical_variance = 0;
  for (int64_t a = 0; a < fit->antennas; a++)
    fit->typical_variance = fmax(fit->typical_variance, pow(cabs(fit->gains[a]), 4));
  for (int part = 0; part < FIT_PARTS; part++) fluxes[part] = source_flux(fit, part);
  for (int64_t a = 0; a < fit->antennas; a++) {
    if (fit->gains[a] == 0) continue;
    double left = fmax(unexplained(fit, fluxes, 0, FIT_BANDS, a),
                       unexplained(fit, fluxes, FIT_BANDS, FIT_PARTS, a));
    fit->explained[a] = 1 - left;
    worst = fmax(worst, left);
  }
  int64_t failed = 0;
  for (int64_t a = 0; a < fit->antennas; a++) {
    double left = 1 - fit->explained[a];
    if (fit->gains[a] == 0 || left <= fmax(MOST_UNEXPLAINED, NEAR_WORST * worst)) continue;
    fit->failed[a] = true;
    failed++;
  }
  return failed;
}
