#include "pipeline/stages/fold/spin.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <string.h>

/* When what the highest channel has in that sample arrives at the polyco's frequency. */
static ryle_time time_of(const spin_model *spin, double sample) {
  return ryle_time_add(spin->start, (sample + 0.5) * spin->stream->interval + spin->delay);
}

/* Barycentric times have no dispersion left. A frequency of 0 stands for infinity. */
static double polyco_delay(const spin_model *spin) {
  const ryle_polyco *polyco = spin->polyco;
  const stream_band *band = &spin->stream->band;
  if (!strcmp(polyco->site, "@") || !(band->frequencies[0] > 0)) return 0;
  return delay_after_highest(band, spin->dm, polyco->frequency > 0 ? polyco->frequency : INFINITY);
}

ryle_status spin_at(const spin_model *spin, double sample, double *turns, double *period) {
  if (!spin->polyco) {
    *period = spin->period;
    *turns = (sample + spin->lost_times) * spin->stream->interval / spin->period -
             (double)spin->first_turn;
    return RYLE_OK;
  }
  ryle_pulse_phase phase = {.size = sizeof phase};
  TRY(ryle_polyco_phase(spin->polyco, time_of(spin, sample), &phase));
  *turns = (double)(phase.turns - spin->first_turn) + phase.fraction;
  *period = 1 / phase.spin;
  return RYLE_OK;
}

ryle_status spin_find(const spin_model *spin, double turn, double *sample, double *period) {
  for (int step = 0; step < 3; step++) {
    double turns;
    TRY(spin_at(spin, *sample, &turns, period));
    *sample += (turn - turns) * *period / spin->stream->interval;
  }
  return RYLE_OK;
}

ryle_status spin_init(spin_model *spin, const stream_info *stream, double dm, double period,
                      const ryle_polyco *polyco) {
  *spin = (spin_model){.stream = stream,
                       .dm = dm,
                       .start = stream_time(stream, -0.5),
                       .lost_times = stream->recording ? stream->offset * stream->rate : 0,
                       .polyco = polyco,
                       .period = period};
  if (!polyco == (period == 0))
    return FAIL(RYLE_INVALID, "give a period or a polyco, and not both");
  if (!polyco) {
    double turns = spin->lost_times * spin->stream->interval / period;
    if (!(period > 0 && isfinite(period) && turns < 1e15))
      return FAIL(RYLE_INVALID, "the period is %g s, which cannot be folded", period);
    spin->first_turn = (int64_t)floor(turns);
    return RYLE_OK;
  }
  if (!ryle_time_is_known(spin->start))
    return FAIL(RYLE_INVALID, "a polyco needs the time of the input's start");
  spin->delay = polyco_delay(spin);
  if (!(fabs(spin->delay) < 1e6))
    return FAIL(RYLE_BAD_DATA,
                "the polyco is for %g MHz, which pulses reach %g s from the input's band",
                polyco->frequency / 1e6, spin->delay);
  ryle_pulse_phase phase = {.size = sizeof phase};
  TRY(ryle_polyco_phase(polyco, time_of(spin, (double)stream->total_times), &phase));
  TRY(ryle_polyco_phase(polyco, time_of(spin, 0), &phase));
  spin->first_turn = phase.turns;
  spin->period = 1 / phase.spin;
  return RYLE_OK;
}

ryle_status spin_schedule(spin_model *spin, ryle_folder *folder, ryle_stream stream, int64_t end) {
  double sample_seconds = spin->stream->interval;
  while (spin->scheduled < end) {
    double coefficients[RYLE_MAX_PHASE_TERMS] = {0, 1 / spin->period}, period;
    ryle_folder_phase phase = {
        .size = sizeof phase, .from = spin->scheduled, .terms = 2, .coefficients = coefficients};
    if (spin->polyco) {
      const polyco_entry *entry;
      double lasting;
      TRY(polyco_find(spin->polyco, time_of(spin, (double)phase.from), &entry, &lasting));
      phase.terms = polyco_in_seconds(entry, coefficients);
      phase.epoch = ryle_time_difference(entry->middle, time_of(spin, 0)) / sample_seconds;
      coefficients[0] += (double)(entry->turns - spin->first_turn);
      spin->scheduled += (int64_t)fmin(fmax(ceil(lasting / sample_seconds), 1), 0x1p60);
    } else {
      TRY(spin_at(spin, 0, &coefficients[0], &period));
      spin->scheduled = INT64_MAX;
    }
    TRY(ryle_folder_set_phase(folder, stream, &phase));
  }
  return RYLE_OK;
}
