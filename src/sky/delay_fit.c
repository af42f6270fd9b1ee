/* Geometric delays as polynomials in time.
 *
 * A delay is linear in the direction of the target, so only that direction is fitted, by
 * interpolation at Chebyshev's nodes. Diurnal aberration, which it includes, accounts for the
 * motion of a receiver while the wave crosses the array. */
#include "core/arguments.h"

#include <math.h>
#include <ryle/sky.h>

enum { MOST_TERMS = 8 };

/* Turns the values at the nodes into the coefficients of the polynomial through them, by Newton's
 * divided differences. */
static void interpolate(int terms, const double *nodes, double *values) {
  for (int order = 1; order < terms; order++)
    for (int k = terms - 1; k >= order; k--)
      values[k] = (values[k] - values[k - 1]) / (nodes[k] - nodes[k - order]);
  for (int node = terms - 2; node >= 0; node--)
    for (int k = node; k < terms - 1; k++) values[k] -= nodes[node] * values[k + 1];
}

static ryle_status fit_direction(const ryle_observer *observer, const ryle_delay_fit *fit,
                                 double direction[3][MOST_TERMS]) {
  int terms = (int)fit->terms;
  double nodes[MOST_TERMS] = {0};
  for (int k = 0; k < terms; k++) {
    nodes[k] = fit->seconds * (1 - cos(M_PI * (k + 0.5) / terms)) / 2;
    ryle_pointing pointing = {.size = sizeof pointing};
    TRY(ryle_observe(observer, &fit->target, ryle_time_add(fit->start, nodes[k]), &pointing));
    for (int axis = 0; axis < 3; axis++) direction[axis][k] = pointing.axes[2][axis];
  }
  for (int axis = 0; axis < 3; axis++) interpolate(terms, nodes, direction[axis]);
  return RYLE_OK;
}

ryle_status ryle_fit_delays(const ryle_observer *observer, const ryle_delay_fit *fit,
                            double *coefficients) {
  ryle_delay_fit ours;
  TRY(take_struct("fit", fit, &ours, sizeof ours));
  TRY(check_given("positions", ours.positions));
  TRY(check_given("coefficients", coefficients));
  TRY(check_range("receivers", ours.receivers, 1, INT32_MAX));
  TRY(check_range("polarizations", ours.polarizations, 0, 2));
  TRY(check_range("terms", ours.terms, 1, MOST_TERMS));
  if (!(ours.seconds > 0))
    return FAIL(RYLE_INVALID, "seconds is %g; it must be above 0", ours.seconds);
  double direction[3][MOST_TERMS] = {{0}};
  TRY(fit_direction(observer, &ours, direction));
  int64_t pols = ours.polarizations ? ours.polarizations : 1;
  for (int64_t input = 0; input < ours.receivers * pols; input++) {
    const double *position = ours.positions + 3 * (input / pols);
    for (int k = 0; k < ours.terms; k++)
      *coefficients++ = (position[0] * direction[0][k] + position[1] * direction[1][k] +
                         position[2] * direction[2][k]) /
                        RYLE_SPEED_OF_LIGHT;
  }
  return RYLE_OK;
}
