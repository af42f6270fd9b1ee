/* The phase that a polyco predicts. */
#include "formats/pulsar/polyco.h"

#include "core/arguments.h"

#include <math.h>

/* Spans are whole minutes, and their middles are rounded, which leaves slits between them. */
static const double SLACK_SECONDS = 60;

static double reach(const polyco_entry *entry) { return 30 * entry->minutes + SLACK_SECONDS; }

ryle_status ryle_polyco_describe(const ryle_polyco *polyco, ryle_polyco_info *info) {
  TRY(check_given("polyco", polyco));
  const polyco_entry *first = polyco->entries, *last = first + polyco->count - 1;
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
              "the polyco has no polynomial for %s (MJD %.4f); its own lie from %s to %s", texts[0],
              (double)day + seconds / 86400, texts[1], texts[2]);
}

ryle_status polyco_find(const ryle_polyco *polyco, ryle_time time, const polyco_entry **entry,
                        double *seconds) {
  const polyco_entry *end = polyco->entries + polyco->count;
  double nearest = INFINITY;
  *entry = NULL;
  for (const polyco_entry *each = polyco->entries; each < end; each++) {
    double distance = fabs(ryle_time_difference(time, each->middle));
    if (distance > reach(each) || distance > nearest) continue;
    nearest = distance;
    *entry = each;
  }
  if (!*entry) return not_covered(polyco, time);
  const polyco_entry *found = *entry, *next = found + 1;
  double last = reach(found);
  if (next < end) {
    double apart = ryle_time_difference(next->middle, found->middle);
    last = fmin(last, fmax(apart / 2, apart - reach(next)));
  }
  *seconds = last - ryle_time_difference(time, found->middle);
  return RYLE_OK;
}

int polyco_in_seconds(const polyco_entry *entry, double coefficients[RYLE_MAX_PHASE_TERMS]) {
  for (int k = 0; k < RYLE_MAX_PHASE_TERMS; k++)
    coefficients[k] = entry->coefficients[k] / pow(60, k);
  coefficients[0] += entry->fraction;
  coefficients[1] += entry->spin;
  return entry->terms < 2 ? 2 : entry->terms;
}

ryle_status ryle_polyco_phase(const ryle_polyco *polyco, ryle_time time, ryle_pulse_phase *phase) {
  TRY(check_given("polyco", polyco));
  const polyco_entry *entry;
  double coefficients[RYLE_MAX_PHASE_TERMS], lasting, turns = 0, spin = 0;
  TRY(polyco_find(polyco, time, &entry, &lasting));
  double seconds = ryle_time_difference(time, entry->middle);
  for (int k = polyco_in_seconds(entry, coefficients) - 1; k >= 0; k--) {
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
