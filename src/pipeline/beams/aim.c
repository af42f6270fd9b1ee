#include "pipeline/beams/aim.h"

#include "core/arguments.h"

#include <math.h>
#include <stdlib.h>

/* A weight's phase is off by at most this, in radians, which costs under 0.03% of the power. */
static const double MOST_PHASE_ERROR = 0.03, LONGEST_SECONDS = 60;

/* Weights turn phases, and cannot delay. If the delays that are left span so many samples of a
 * channel, a beam loses about 0.27 spread^2 of its power. */
static const double HARMLESS_SPREAD = 0.05, NOTICEABLE_SPREAD = 0.2;

static double dot(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

ryle_status aim_vector(const beam_aim *aim, ryle_direction direction, ryle_time time,
                       double vector[3]) {
  ryle_observer observer = observer_of(&aim->front->config);
  ryle_pointing pointing = {.size = sizeof pointing};
  TRY(ryle_observe(&observer, &direction, time, &pointing));
  memcpy(vector, pointing.axes[2], sizeof pointing.axes[2]);
  return RYLE_OK;
}

ryle_status aim_at(beam_aim *aim, ryle_time time) {
  for (int64_t beam = 0; beam < aim->beams.count; beam++) {
    const double *angles = aim->beams.angles + 2 * beam;
    double *vector = aim->vectors + 3 * beam;
    vector[0] = sin(angles[0]) * cos(angles[1]);
    vector[1] = cos(angles[0]) * cos(angles[1]);
    vector[2] = sin(angles[1]);
    if (aim->beams.tracked)
      TRY(aim_vector(aim, (ryle_direction){angles[0], angles[1]}, time, vector));
  }
  return RYLE_OK;
}

static ryle_status check_facts(const front_end *front, const ryle_beams *beams) {
  const ryle_channelizer_config *config = &front->config;
  TRY(check_range("the count of beams", beams->count, 1, 1 << 24));
  TRY(check_given("the beams' angles", beams->angles));
  if (!config->antennas) return FAIL(RYLE_INVALID, "beams need the antennas' positions");
  if (front->input.unknown & (RYLE_FACT_RATE | RYLE_FACT_FREQUENCY))
    return FAIL(RYLE_INVALID, "beams need the input's rate and frequency");
  if (!config->channels && !is_complex(front->input.sample_format.type))
    return FAIL(RYLE_INVALID, "real samples can be steered only in channels; give --channels");
  if (!beams->tracked && !config->phase_centre) return RYLE_OK;
  if (config->antennas->site && !(front->input.unknown & RYLE_FACT_START)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "tracking needs the site and the input's start");
}

/* The widest span of any beam's delays, in samples of a channel. `centre` may be NULL. */
static double delay_spread(const beam_aim *aim, const double *centre) {
  const ryle_antennas *antennas = aim->front->config.antennas;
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
  double per_metre = aim->front->rate / RYLE_SPEED_OF_LIGHT;
  /* Without a filter bank, the front too can delay only by whole samples. */
  bool rounded = centre && !aim->front->config.channels;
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
static ryle_status settle_centre(beam_aim *aim, front_end *front, double centre[3]) {
  const ryle_direction *given = front->config.phase_centre;
  double spread = delay_spread(aim, NULL);
  if (given || (aim->beams.tracked && spread > HARMLESS_SPREAD)) {
    aim->centre = given ? *given : mean_direction(&aim->beams);
    TRY(aim_vector(aim, aim->centre, front->input.start, centre));
    double with_centre = delay_spread(aim, centre);
    if (given || with_centre < spread) {
      front->config.phase_centre = &aim->centre;
      spread = with_centre;
    } else {
      memset(centre, 0, sizeof(double[3]));
    }
  }
  if (spread > NOTICEABLE_SPREAD)
    ryle_warn("a beam's delays span %.2g samples of a channel, so it loses signal; %.0f times as "
              "many --channels would keep 99%% of it",
              spread, ceil(spread / NOTICEABLE_SPREAD));
  return RYLE_OK;
}

static void find_lifetime(beam_aim *aim, const double centre[3]) {
  const ryle_reader_info *input = &aim->front->input;
  bool centred = aim->front->config.phase_centre;
  aim->moves = centred || aim->beams.tracked;
  double offset = aim->beams.tracked ? 0 : 1; /* the length of the vector that turns */
  for (const double *s = aim->vectors;
       aim->beams.tracked && s < aim->vectors + 3 * aim->beams.count; s += 3)
    offset = fmax(offset, hypot(hypot(s[0] - centre[0], s[1] - centre[1]), s[2] - centre[2]));
  double band = (double)input->shape.channels * fmax(fabs(input->channel_spacing), input->rate);
  double radians_a_second = 2 * M_PI * (fabs(input->frequency) + band / 2) * offset *
                            array_seconds(aim->front->config.antennas) * RYLE_EARTH_ROTATION;
  aim->seconds = fmin(2 * MOST_PHASE_ERROR / fmax(radians_a_second, 1e-9), LONGEST_SECONDS);
}

ryle_status aim_init(beam_aim *aim, front_end *front, const ryle_beams *beams) {
  *aim = (beam_aim){.front = front};
  TRY(take_struct("beams", beams, &aim->beams, sizeof aim->beams));
  TRY(check_facts(front, &aim->beams));
  aim->vectors = calloc((size_t)aim->beams.count, sizeof(double[3]));
  if (!aim->vectors) return OUT_OF_MEMORY();
  TRY(aim_at(aim, front->input.start));
  int64_t hidden = 0;
  for (int64_t beam = 0; beam < aim->beams.count; beam++) hidden += aim->vectors[3 * beam + 2] < 0;
  if (hidden)
    ryle_warn("%" PRId64 " of %" PRId64 " beams point below the horizon at the start", hidden,
              aim->beams.count);
  double centre[3] = {0, 0, 0};
  TRY(settle_centre(aim, front, centre));
  find_lifetime(aim, centre);
  return RYLE_OK;
}

void aim_free(beam_aim *aim) { free(aim->vectors); }

ryle_status aim_direction(const beam_aim *aim, int64_t beam, ryle_direction *direction) {
  const front_end *front = aim->front;
  const double *angles = aim->beams.angles + 2 * beam;
  *direction = aim->beams.tracked ? (ryle_direction){angles[0], angles[1]} : (ryle_direction){0};
  if (aim->beams.tracked || !front->config.antennas->site ||
      !ryle_time_is_known(front->input.start))
    return RYLE_OK;
  ryle_observer observer = observer_of(&front->config);
  return ryle_direction_at(&observer, aim->vectors + 3 * beam, front->input.start, direction);
}
