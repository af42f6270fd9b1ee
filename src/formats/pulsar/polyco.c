/* The phase that a polyco or a predictor gives. */
#include "formats/pulsar/polyco.h"

#include "core/arguments.h"

#include <ryle/dedisperser.h>

#include <math.h>

/* tempo's spans are whole minutes, and their middles are rounded, which leaves slits between them.
 */
static const double SLACK_SECONDS = 60;

static double reach(const polyco_entry *entry) {
  return 30 * entry->minutes + (entry->series ? 0 : SLACK_SECONDS);
}

void polyco_append(ryle_polyco *polyco, ryle_polyco *sequel) {
  while (polyco->sequel) polyco = polyco->sequel;
  polyco->sequel = sequel;
  polyco->entries[polyco->count - 1].next = sequel->entries;
}

ryle_status ryle_polyco_describe(const ryle_polyco *polyco, ryle_polyco_info *info) {
  TRY(check_given("polyco", polyco));
  const polyco_entry *first = polyco->entries, *last = first;
  while (last->next) last = last->next;
  ryle_polyco_info ours = {.pulsar = polyco->pulsar,
                           .site = polyco->site,
                           .dm = polyco->dm,
                           .frequency = polyco->frequency,
                           .first = ryle_time_add(first->middle, -30 * first->minutes),
                           .last = ryle_time_add(last->middle, 30 * last->minutes)};
  return give_struct("info", info, &ours, sizeof ours);
}

static ryle_status not_covered(const ryle_polyco *polyco, ryle_time time) {
  ryle_polyco_info info = {.size = sizeof info};
  TRY(ryle_polyco_describe(polyco, &info));
  char texts[3][RYLE_TIME_TEXT_BYTES];
  const ryle_time times[] = {time, info.first, info.last};
  for (int i = 0; i < 3; i++) TRY(ryle_time_format(times[i], 0, texts[i]));
  int64_t day;
  double seconds;
  TRY(ryle_time_to_mjd(time, &day, &seconds));
  return FAIL(RYLE_BAD_DATA,
              "the %s has no polynomial for %s (MJD %.4f); its own lie from %s to %s",
              polyco->entries->series ? "predictor" : "polyco", texts[0],
              (double)day + seconds / 86400, texts[1], texts[2]);
}

const polyco_entry *polyco_nearest(const ryle_polyco *polyco, ryle_time time) {
  const polyco_entry *best = polyco->entries;
  double least_beyond = INFINITY, least_distance = INFINITY;
  const polyco_entry *each = best;
  do {
    double distance = fabs(ryle_time_difference(time, each->middle));
    double beyond = fmax(distance - reach(each), 0);
    if (beyond > least_beyond || (beyond == least_beyond && distance > least_distance)) continue;
    least_beyond = beyond;
    least_distance = distance;
    best = each;
  } while ((each = each->next));
  return best;
}

ryle_status polyco_find(const ryle_polyco *polyco, ryle_time time, const polyco_entry **entry,
                        double *seconds) {
  const polyco_entry *found = *entry = polyco_nearest(polyco, time), *next = found->next;
  if (fabs(ryle_time_difference(time, found->middle)) > reach(found))
    return not_covered(polyco, time);
  double last = reach(found);
  if (next) {
    double apart = ryle_time_difference(next->middle, found->middle);
    last = fmin(last, fmax(apart / 2, apart - reach(next)));
  }
  *seconds = last - ryle_time_difference(time, found->middle);
  return RYLE_OK;
}

/* Of one row of the series. Beyond its band a straight line still holds, and a curve does not. */
static long double sum_in_frequency(const chebyshev_series *series, int row, double hertz) {
  long double y = (2 * hertz - series->low - series->high) / (series->high - series->low);
  if (series->frequency_terms > 2) y = fminl(fmaxl(y, -1), 1);
  long double sum = 0, before = y, own = 1;
  for (int j = 0; j < series->frequency_terms; j++) {
    sum += series->terms[row * series->frequency_terms + j] * own;
    long double next = 2 * y * own - before;
    before = own;
    own = next;
  }
  return sum;
}

/* The powers of x in T(k + 1) = 2 x T(k) - T(k - 1), where T(-1) = T(1). */
static void expand_series(const polyco_entry *entry, double hertz, double *coefficients) {
  double before[RYLE_MAX_PHASE_TERMS] = {0, 1}, own[RYLE_MAX_PHASE_TERMS] = {1};
  memset(coefficients, 0, RYLE_MAX_PHASE_TERMS * sizeof *coefficients);
  for (int row = 0; row < entry->terms; row++) {
    long double weight = sum_in_frequency(entry->series, row, hertz);
    if (!row)
      weight += entry->series->dispersion * 1e12L / hertz / hertz - (long double)entry->turns;
    for (int k = entry->terms - 1; k >= 0; k--) {
      coefficients[k] += (double)weight * own[k];
      double next = (k ? 2 * own[k - 1] : 0) - before[k];
      before[k] = own[k];
      own[k] = next;
    }
  }
  for (int k = 1; k < entry->terms; k++) coefficients[k] /= pow(30 * entry->minutes, k);
}

int polyco_at_frequency(const polyco_entry *entry, double hertz,
                        double coefficients[RYLE_MAX_PHASE_TERMS]) {
  if (entry->series) {
    expand_series(entry, hertz, coefficients);
    return entry->terms;
  }
  for (int k = 0; k < RYLE_MAX_PHASE_TERMS; k++)
    coefficients[k] = entry->coefficients[k] / pow(60, k);
  coefficients[0] += entry->fraction;
  coefficients[1] += entry->spin;
  return entry->terms < 2 ? 2 : entry->terms;
}

ryle_status ryle_polyco_phase(const ryle_polyco *polyco, ryle_time time, ryle_pulse_phase *phase) {
  TRY(check_given("polyco", polyco));
  return ryle_polyco_phase_at(polyco, time, polyco->frequency, phase);
}

/* A polyco's frequency of 0 stands for infinity. */
static double delay_after_own(const ryle_polyco *polyco, double hertz) {
  if (polyco->entries->series || hertz == polyco->frequency) return 0;
  double own = polyco->frequency > 0 ? pow(polyco->frequency, -2) : 0;
  return RYLE_DISPERSION * polyco->dm * (pow(hertz, -2) - own);
}

ryle_status ryle_polyco_phase_at(const ryle_polyco *polyco, ryle_time time, double hertz,
                                 ryle_pulse_phase *phase) {
  TRY(check_given("polyco", polyco));
  if (hertz != polyco->frequency) TRY(check_positive("the frequency", hertz));
  double delay = delay_after_own(polyco, hertz);
  if (!(fabs(delay) < 1e6)) return FAIL(RYLE_INVALID, "pulses reach %g Hz %g s late", hertz, delay);
  time = ryle_time_add(time, -delay);
  const polyco_entry *entry;
  double coefficients[RYLE_MAX_PHASE_TERMS], lasting, turns = 0, spin = 0;
  TRY(polyco_find(polyco, time, &entry, &lasting));
  double seconds = ryle_time_difference(time, entry->middle);
  for (int k = polyco_at_frequency(entry, hertz, coefficients) - 1; k >= 0; k--) {
    spin = spin * seconds + turns;
    turns = turns * seconds + coefficients[k];
  }
  if (!(fabs(turns) < 1e15 && spin > 0))
    return FAIL(RYLE_BAD_DATA, "the polyco gives %g turns and a spin of %g Hz", turns, spin);
  ryle_pulse_phase ours = {.turns = entry->turns + (int64_t)floor(turns),
                           .fraction = fmin(turns - floor(turns), 1 - 0x1p-53),
                           .spin = spin};
  return give_struct("phase", phase, &ours, sizeof ours);
}
