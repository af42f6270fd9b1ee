#include "pipeline/tracker.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { TERMS = 4 };

static const double LONGEST_FIT = 10, SHORTEST_FIT = 1; /* seconds */
static const double MOST_DELAY = 1 << 28;               /* samples, as the filter allows */

/* The filter moves by whole samples only when it gets new polynomials, and makes up for the rest
 * by a phase, which is exact only while that rest is small. */
static const double MOST_DRIFT = 0.25; /* samples */

ryle_observer observer_of(const ryle_channelizer_config *config) {
  return (ryle_observer){.size = sizeof(ryle_observer),
                         .site = *config->antennas->site,
                         .ut1_utc = config->ut1_utc,
                         .polar_x = config->polar_x,
                         .polar_y = config->polar_y};
}

bool has_delays(const ryle_channelizer_config *config) {
  if (config->delays || config->phase_centre) return true;
  const ryle_antennas *antennas = config->antennas;
  for (int64_t i = 0; antennas && antennas->delays && i < 2 * antennas->count; i++)
    if (antennas->delays[i] != 0) return true;
  return false;
}

static ryle_status check_facts(const ryle_channelizer_config *config,
                               const ryle_reader_info *input) {
  if (input->unknown & RYLE_FACT_RATE) return FAIL(RYLE_INVALID, "delays need the input's rate");
  if (!config->channels && !is_complex(input->sample_format.type))
    return FAIL(RYLE_INVALID, "real samples can be delayed only in a filter bank; give --channels");
  if (!config->phase_centre) return RYLE_OK;
  if (!config->antennas || !config->antennas->site)
    return FAIL(RYLE_INVALID, "a phase centre needs antennas and their site");
  if (input->unknown & (RYLE_FACT_START | RYLE_FACT_FREQUENCY))
    return FAIL(RYLE_INVALID, "a phase centre needs the input's start and frequency");
  return RYLE_OK;
}

double array_seconds(const ryle_antennas *antennas) {
  double radius = 0;
  for (const double *p = antennas->positions; p < antennas->positions + 3 * antennas->count; p += 3)
    radius = fmax(radius, sqrt(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]));
  return radius / RYLE_SPEED_OF_LIGHT;
}

/* The likely cause is a wrong start, or hours given as degrees. */
static ryle_status warn_if_set(const ryle_channelizer_config *config, ryle_time start) {
  ryle_observer observer = observer_of(config);
  ryle_pointing pointing = {.size = sizeof pointing};
  TRY(ryle_observe(&observer, config->phase_centre, start, &pointing));
  double up = pointing.axes[2][2];
  if (up < 0)
    ryle_warn("the phase centre is %.1f degrees below the horizon at the start",
              asin(-up) * 180 / M_PI);
  return RYLE_OK;
}

ryle_status tracker_init(tracker *model, const ryle_channelizer_config *config,
                         const ryle_reader_info *input) {
  *model = (tracker){.config = config, .input = input, .renewal = INT64_MAX};
  if (!has_delays(config)) return RYLE_OK;
  TRY(check_facts(config, input));
  int64_t inputs = input_count(input->shape), pols = input->shape.polarizations;
  model->late = calloc((size_t)inputs, sizeof *model->late);
  model->coefficients = calloc((size_t)inputs, TERMS * sizeof *model->coefficients);
  if (!model->late || !model->coefficients) return OUT_OF_MEMORY();

  const double *cables = config->antennas ? config->antennas->delays : NULL;
  double geometric = config->phase_centre ? array_seconds(config->antennas) : 0;
  for (int64_t i = 0; i < inputs; i++) {
    model->late[i] =
        (cables ? cables[i / pols * 2 + i % pols] : 0) + (config->delays ? config->delays[i] : 0);
    double samples = ceil((fabs(model->late[i]) + geometric) * input->rate) + 1;
    if (!(samples <= MOST_DELAY))
      return FAIL(RYLE_INVALID,
                  "the delay of receiver %" PRId64 " is %g s, or %g samples; the most is 2^28",
                  i / pols, fabs(model->late[i]) + geometric, samples);
    model->max_delay = max64(model->max_delay, (int64_t)samples);
  }
  double drift = geometric * RYLE_EARTH_ROTATION * input->rate;
  model->seconds = drift * LONGEST_FIT > MOST_DRIFT ? MOST_DRIFT / drift : LONGEST_FIT;
  model->renewal = 0;
  return config->phase_centre ? warn_if_set(config, input->start) : RYLE_OK;
}

void tracker_free(tracker *model) {
  free(model->late);
  free(model->coefficients);
}

static ryle_status fit_geometry(tracker *model, const bank *stage) {
  const ryle_reader_info *input = model->input;
  ryle_observer observer = observer_of(model->config);
  ryle_delay_fit fit = {
      .size = sizeof fit,
      .receivers = input->shape.receivers,
      .polarizations = input->shape.polarizations,
      .positions = model->config->antennas->positions,
      .target = *model->config->phase_centre,
      .start = ryle_time_add_samples(input->start, stage->made * stage->info.step, input->rate),
      .seconds = fmax(model->seconds + stage->info.centre / input->rate, SHORTEST_FIT),
      .terms = TERMS,
  };
  double spectra = model->seconds * input->rate / (double)stage->info.step;
  model->renewal = stage->made + max64((int64_t)spectra, 1);
  return ryle_fit_delays(&observer, &fit, model->coefficients);
}

static ryle_status renew(tracker *model, const bank *stage) {
  ryle_filter_delays delays = {.size = sizeof delays,
                               .from = bank_position(stage),
                               .epoch = bank_position(stage),
                               .terms = model->config->phase_centre ? TERMS : 1,
                               .coefficients = model->coefficients};
  model->renewal = INT64_MAX;
  if (model->config->phase_centre) TRY(fit_geometry(model, stage));
  model->least = model->most = 0;
  for (int64_t i = 0; i < input_count(model->input->shape); i++) {
    double *delay = &model->coefficients[i * delays.terms];
    *delay -= model->late[i];
    model->least = min64(model->least, llrint(*delay * model->input->rate));
    model->most = max64(model->most, llrint(*delay * model->input->rate));
  }
  delays.coefficients += model->first_input * delays.terms;
  return ryle_filter_set_delays(stage->filter, stage->on.stream, &delays);
}

ryle_status tracker_steer(tracker *model, bank *stage, int64_t *times) {
  if (stage->made == model->renewal) TRY(renew(model, stage));
  *times = ryle_filter_input_count(stage->filter, model->renewal - stage->made);
  return RYLE_OK;
}
