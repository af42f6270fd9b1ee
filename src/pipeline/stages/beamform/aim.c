#include "pipeline/stages/beamform/aim.h"

#include "core/arguments.h"
#include "sky/delay_model.h"

#include <math.h>

/* A weight's phase is off by at most this, in radians, which costs under 0.03% of the power. */
static const double MOST_PHASE_ERROR = 0.03, LONGEST_SECONDS = 60;

/* Weights turn phases, and cannot delay. If the delays that are left span so many samples of a
 * channel, a beam loses about 0.27 spread^2 of its power. */
static const double HARMLESS_SPREAD = 0.05, NOTICEABLE_SPREAD = 0.2;

static double dot(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

ryle_status beam_vector(const ryle_observer *observer, bool tracked, const double angles[2],
                        ryle_time time, double vector[3]) {
  vector[0] = sin(angles[0]) * cos(angles[1]);
  vector[1] = cos(angles[0]) * cos(angles[1]);
  vector[2] = sin(angles[1]);
  if (!tracked) return RYLE_OK;
  ryle_pointing pointing = {.size = sizeof pointing};
  TRY(ryle_observe(observer, &(ryle_direction){angles[0], angles[1]}, time, &pointing));
  memcpy(vector, pointing.axes[2], sizeof pointing.axes[2]);
  return RYLE_OK;
}

ryle_status aim_at(beam_aim *aim, ryle_time time) {
  for (int64_t beam = 0; beam < aim->beams.count; beam++)
    TRY(beam_vector(&aim->owner->in->observer, aim->beams.tracked, aim->beams.angles + 2 * beam,
                    time, aim->vectors + 3 * beam));
  return RYLE_OK;
}

static ryle_status check_facts(const stream_info *in, const ryle_beams *beams) {
  TRY(check_range("the count of beams", beams->count, 1, 1 << 24));
  TRY(check_given("the beams' angles", beams->angles));
  if (!in->antennas) return FAIL(RYLE_INVALID, "beams need the antennas' positions");
  if (stream_lacks(in, RYLE_FACT_RATE | RYLE_FACT_FREQUENCY))
    return FAIL(RYLE_INVALID, "beams need the input's rate and frequency");
  if (!is_complex(in->format.type))
    return FAIL(RYLE_INVALID,
                "real samples can be steered only in channels; give `channelizer.channels`");
  if (!beams->tracked || (in->antennas->site && !stream_lacks(in, RYLE_FACT_START))) return RYLE_OK;
  return FAIL(RYLE_INVALID, "tracking needs the site and the input's start");
}

/* The widest span of any beam's delays, in samples of a channel. `centre` may be NULL. */
static double delay_spread(const beam_aim *aim, const double *centre) {
  const stream_info *in = aim->owner->in;
  const ryle_antennas *antennas = in->antennas;
  double widest = 0, widest_whole = 0;
  for (const double *s = aim->vectors; s < aim->vectors + 3 * aim->beams.count; s += 3) {
    double left[2] = {INFINITY, -INFINITY}, whole[2] = {INFINITY, -INFINITY};
    for (const double *p = antennas->positions; p < antennas->positions + 3 * antennas->count;
         p += 3) {
      double lead = dot(p, s), rest = lead - (centre ? dot(p, centre) : 0);
      left[0] = fmin(left[0], rest);
      left[1] = fmax(left[1], rest);
      whole[0] = fmin(whole[0], lead);
      whole[1] = fmax(whole[1], lead);
    }
    widest = fmax(widest, left[1] - left[0]);
    widest_whole = fmax(widest_whole, whole[1] - whole[0]);
  }
  double per_metre = in->rate / RYLE_SPEED_OF_LIGHT;
  /* Without a filter bank, the filter too can delay only by whole samples. */
  bool rounded = centre && !in->fine_channels;
  return hypot(widest * per_metre, rounded ? fmin(widest_whole * per_metre, 1) : 0);
}

static ryle_direction mean_direction(const ryle_beams *beams) {
  double x = 0, y = 0, z = 0;
  for (const double *angles = beams->angles; angles < beams->angles + 2 * beams->count;
       angles += 2) {
    x += cos(angles[0]) * cos(angles[1]);
    y += sin(angles[0]) * cos(angles[1]);
    z += sin(angles[1]);
  }
  return (ryle_direction){atan2(y, x), atan2(z, hypot(x, y))};
}

/* Gives the phase centre's vector, or zeros. */
static ryle_status settle_centre(beam_aim *aim, double centre[3]) {
  const stream_info *in = aim->owner->in;
  const ryle_direction *given = in->phase_centre;
  double spread = delay_spread(aim, NULL);
  if (given || (aim->beams.tracked && spread > HARMLESS_SPREAD)) {
    aim->centre = given ? *given : mean_direction(&aim->beams);
    TRY(beam_vector(&in->observer, true, (double[]){aim->centre.ra, aim->centre.dec},
                    in->input_start, centre));
    double with_centre = delay_spread(aim, centre);
    aim->centred = given || with_centre < spread;
    if (aim->centred)
      spread = with_centre;
    else
      memset(centre, 0, sizeof(double[3]));
  }
  if (spread > NOTICEABLE_SPREAD)
    ryle_warn("a beam's delays span %.2g samples of a channel, so it loses signal; %.0f times as "
              "many `channelizer.channels` would keep 99%% of it",
              spread, ceil(spread / NOTICEABLE_SPREAD));
  return RYLE_OK;
}

static void find_lifetime(beam_aim *aim, const double centre[3]) {
  const stream_info *in = aim->owner->in;
  const stream_band *band = &in->band;
  aim->moves = aim->centred || aim->beams.tracked;
  double offset = aim->beams.tracked ? 0 : 1; /* the length of the vector that turns */
  for (const double *s = aim->vectors;
       aim->beams.tracked && s < aim->vectors + 3 * aim->beams.count; s += 3)
    offset = fmax(offset, hypot(hypot(s[0] - centre[0], s[1] - centre[1]), s[2] - centre[2]));
  double highest = fmax(fabs(band->frequencies[0]), fabs(band->frequencies[band->count - 1])) +
                   fmax(fabs(band->spacing), band->widths[0]) / 2;
  double radians_a_second =
      2 * M_PI * highest * offset * array_seconds(in->antennas) * RYLE_EARTH_ROTATION;
  aim->seconds = fmin(2 * MOST_PHASE_ERROR / fmax(radians_a_second, 1e-9), LONGEST_SECONDS);
}

ryle_status aim_init(beam_aim *aim, stage *owner, const ryle_beams *beams) {
  *aim = (beam_aim){.owner = owner};
  TRY(take_struct("beams", beams, &aim->beams, sizeof aim->beams));
  TRY(check_facts(owner->in, &aim->beams));
  TRY(stage_alloc(owner, aim->beams.count, sizeof(double[3]), (void *)&aim->vectors));
  TRY(aim_at(aim, owner->in->input_start));
  int64_t hidden = 0;
  for (int64_t beam = 0; beam < aim->beams.count; beam++) hidden += aim->vectors[3 * beam + 2] < 0;
  if (hidden)
    ryle_warn("%" PRId64 " of %" PRId64 " beams point below the horizon at the start", hidden,
              aim->beams.count);
  double centre[3] = {0, 0, 0};
  TRY(settle_centre(aim, centre));
  find_lifetime(aim, centre);
  return RYLE_OK;
}
