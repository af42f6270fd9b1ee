/* A receiver that a source's wave reaches tau earlier than the site records
 *
 *   x(t) = s(t + tau) exp(2 pi i f0 tau)
 *
 * where f0 is the sky frequency that was mixed to 0 Hz. The lower sideband has the opposite phase.
 */
#include "commands/simulate/signal/pulsar.h"
#include "core/arguments.h"
#include "core/integers.h"

#include "commands/simulate/signal/simulator.h"
#include <math.h>
#include <ryle/correlator.h>
#include <stdlib.h>

enum { TERMS = 5, SERIES_IN_TILE = 16, MOST_SOURCES = 1 << 16, MOST_CHANNELS = 1 << 22 };

static const double FIT_SECONDS = 60;       /* that one polynomial covers, at least */
static const double EARTH_RATE = 7.2922e-5; /* radians a second */
static const double PHASE_STEP = 0.02;      /* the most that a fringe turns while a delay is held */

typedef struct {
  point_source given;
  /* x is x_amplitude a, and y is shared exp(i shared_phase) a + own b, for two streams a and b. */
  double x_amplitude, shared, shared_phase, own;
  double lead[3][TERMS]; /* polynomials: seconds for each metre east, north and up */
  pulsar *pulses;        /* NULL for a steady source */
} emitter;

typedef struct {
  double position[3], cable[2];
} receiver;

struct sky_simulator {
  simulator_config config; /* its pointers are stale */
  ryle_observer observer;
  emitter *emitters;
  receiver *receivers;
  int parts;
  int64_t series;    /* receivers * polarizations * channels */
  int64_t step;      /* times for which a delay is held */
  int64_t fit_times; /* a multiple of the step */
  double scale;      /* of a stream of variance 1, for a power of 1 */
  double channel_width;
  double longest_lead; /* of either sign, in seconds */
  noise_table table;
};

static ryle_status prepare_emitter(const point_source *source, int64_t number, emitter *made) {
  double i = source->stokes[0], q = source->stokes[1],
         crossed = hypot(source->stokes[2], source->stokes[3]);
  if (!(i >= 0 && i <= 1e30 && hypot(q, crossed) <= i * (1 + 1e-9)))
    return FAIL(RYLE_INVALID,
                "source %" PRId64
                " has a flux of %g; it must be from its polarised flux, %g, to 1e30",
                number, i, hypot(q, crossed));
  double radius = hypot(source->l, source->m);
  if (!source->sidereal && !(radius <= 1))
    return FAIL(RYLE_INVALID,
                "source %" PRId64
                " at l = %g, m = %g is below the horizon: l^2 + m^2 must be at most 1",
                number, source->l, source->m);
  made->given = *source;
  made->x_amplitude = sqrt(fmax(i + q, 0));
  made->shared = made->x_amplitude > 0 ? crossed / made->x_amplitude : 0;
  made->shared_phase = atan2(source->stokes[3], source->stokes[2]);
  made->own = sqrt(fmax(i - q - made->shared * made->shared, 0));
  made->lead[0][0] = source->l / RYLE_SPEED_OF_LIGHT;
  made->lead[1][0] = source->m / RYLE_SPEED_OF_LIGHT;
  made->lead[2][0] = sqrt(fmax(1 - radius * radius, 0)) / RYLE_SPEED_OF_LIGHT;
  return RYLE_OK;
}

static ryle_status check_risen(const sky_simulator *self, const point_source *source,
                               int64_t number) {
  ryle_pointing pointing = {.size = sizeof pointing};
  TRY(ryle_observe(&self->observer, &source->direction, self->config.start, &pointing));
  if (pointing.axes[2][2] >= 0) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "source %" PRId64
              " is %.1f degrees below the horizon at the start; choose another time or site",
              number, -asin(pointing.axes[2][2]) * 180 / M_PI);
}

static ryle_status prepare_sources(sky_simulator *self) {
  const simulator_config *config = &self->config;
  TRY(check_range("source_count", config->source_count, 0, MOST_SOURCES));
  self->emitters = calloc((size_t)config->source_count + 1, sizeof *self->emitters);
  if (!self->emitters) return OUT_OF_MEMORY();
  double power = config->noise;
  for (int64_t i = 0; i < config->source_count; i++) {
    const point_source *source = &config->sources[i];
    TRY(prepare_emitter(source, i + 1, &self->emitters[i]));
    power += source->stokes[0] + (config->polarizations == 1 ? source->stokes[1] : 0);
    if (!source->sidereal) continue;
    self->observer = *config->observer;
    TRY(check_risen(self, source, i + 1));
  }
  self->scale = config->rms > 0 && power > 0 ? config->rms / sqrt(power) : sqrt(1.0 / self->parts);
  return RYLE_OK;
}

static ryle_status prepare_receivers(sky_simulator *self) {
  const simulator_config *config = &self->config;
  ryle_antennas antennas = *config->antennas;
  TRY(check_range("receivers", antennas.count, 1, RYLE_MAX_RECEIVERS));
  self->receivers = calloc((size_t)antennas.count, sizeof *self->receivers);
  if (!self->receivers) return OUT_OF_MEMORY();
  double reach = 0;
  for (int64_t i = 0; i < antennas.count; i++) {
    receiver *each = &self->receivers[i];
    memcpy(each->position, antennas.positions + 3 * i, sizeof each->position);
    if (antennas.delays) memcpy(each->cable, antennas.delays + 2 * i, sizeof each->cable);
    reach = fmax(reach, hypot(hypot(each->position[0], each->position[1]), each->position[2]));
  }
  for (int64_t i = 0; antennas.delays && i < 2 * antennas.count; i++)
    self->longest_lead = fmax(self->longest_lead, fabs(antennas.delays[i]));
  self->longest_lead += 1.01 * reach / RYLE_SPEED_OF_LIGHT;
  self->series = antennas.count * config->polarizations * config->channels;
  double highest = config->frequency + self->channel_width * (double)config->channels / 2;
  double turn = 2 * M_PI * highest * reach / RYLE_SPEED_OF_LIGHT * EARTH_RATE / config->rate;
  self->step = MOST_NOISE_VALUES / self->parts;
  while (self->observer.size && self->step > 1 && turn * (double)self->step > PHASE_STEP)
    self->step /= 2;
  self->fit_times = round_up((int64_t)ceil(FIT_SECONDS * config->rate), self->step);
  return RYLE_OK;
}

static ryle_status prepare(sky_simulator *self) {
  simulator_config *config = &self->config;
  config->polarizations += !config->polarizations;
  config->channels += !config->channels;
  TRY(check_range("polarizations", config->polarizations, 1, 2));
  TRY(check_range("channels", config->channels, 1, MOST_CHANNELS));
  TRY(check_range("sideband", config->sideband, RYLE_UPPER_SIDEBAND, RYLE_LOWER_SIDEBAND));
  if (!(config->rate >= 1 && config->rate <= 1e13))
    return FAIL(RYLE_INVALID, "the rate is %g; it must be from 1 to 1e13", config->rate);
  if (!(config->noise >= 0 && config->noise <= 1e30))
    return FAIL(RYLE_INVALID, "the noise is %g; it must be from 0 to 1e30", config->noise);
  self->parts = config->real ? 1 : 2;
  self->channel_width = config->rate * self->parts / 2;
  double band = self->channel_width * (double)config->channels;
  if (!(config->frequency >= band / 2 && config->frequency <= 1e15))
    return FAIL(
        RYLE_INVALID,
        "the frequency is %g Hz; the centre of a band of %g Hz must be from half of that to 1e15",
        config->frequency, band);
  TRY(prepare_sources(self));
  TRY(prepare_receivers(self));
  int64_t reach = (int64_t)fmin(ceil(self->longest_lead * config->rate), 0x1p40) + NOISE_REACH;
  for (emitter *source = self->emitters; source < self->emitters + config->source_count; source++)
    if (is_pulsed(&source->given))
      TRY(pulsar_create(&source->given, config, reach, &source->pulses));
  fill_noise_table(&self->table);
  return RYLE_OK;
}

ryle_status simulator_create(const simulator_config *config, sky_simulator **simulator) {
  *simulator = NULL;
  sky_simulator *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  made->config = *config;
  ryle_status status = prepare(made);
  if (status == RYLE_OK)
    *simulator = made;
  else
    simulator_destroy(made);
  return status;
}

void simulator_destroy(sky_simulator *simulator) {
  if (!simulator) return;
  for (int64_t i = 0; simulator->emitters && i < simulator->config.source_count; i++)
    pulsar_destroy(simulator->emitters[i].pulses);
  free(simulator->emitters);
  free(simulator->receivers);
  free(simulator);
}

static double lead_seconds(const emitter *source, const receiver *at, int64_t pol, double seconds) {
  double lead = 0;
  for (int k = TERMS - 1; k >= 0; k--) {
    lead *= seconds;
    for (int axis = 0; axis < 3; axis++) lead += source->lead[axis][k] * at->position[axis];
  }
  return lead - at->cable[pol];
}

static uint64_t source_key(const sky_simulator *self, int64_t source) {
  return derive_key(derive_key(self->config.seed, 0), (uint64_t)source + 1);
}

/* Sums the noise and the sources of one series, over a part of one step. */
static void make_series(const sky_simulator *self, int64_t series, int64_t first, int times,
                        float *sum) {
  const simulator_config *config = &self->config;
  int64_t channel = series % config->channels, input = series / config->channels;
  int64_t pol = input % config->polarizations,
          step_start = first % self->fit_times / self->step * self->step;
  double sense = config->sideband == RYLE_LOWER_SIDEBAND ? -1 : 1;
  double place = (double)channel - (double)(config->channels - 1) / 2 - (config->real ? 0.5 : 0);
  double mixer = config->frequency + sense * place * self->channel_width;
  double seconds = ((double)step_start + (double)(self->step - 1) / 2) / config->rate;
  uint64_t root = derive_key(config->seed, 0);

  memset(sum, 0, (size_t)times * (size_t)self->parts * sizeof *sum);
  noise_stream stream = {.table = &self->table,
                         .key = derive_key(derive_key(root, 0), (uint64_t)series),
                         .parts = self->parts};
  add_noise(stream, first, times, 0, self->scale * sqrt(config->noise), 0, sum);
  for (int64_t i = 0; i < config->source_count; i++) {
    const emitter *source = &self->emitters[i];
    double lead =
        lead_seconds(source, &self->receivers[input / config->polarizations], pol, seconds);
    double amplitudes[2] = {pol ? source->shared : source->x_amplitude, pol ? source->own : 0};
    double phase = 2 * M_PI * remainder(mixer * lead, 1) + (pol ? source->shared_phase : 0);
    for (int which = 0; which < 2; which++) {
      if (amplitudes[which] == 0) continue;
      stream.key = derive_key(source_key(self, i), (uint64_t)(2 * channel + which));
      stream.prepared = NULL;
      if (source->pulses) pulsar_attach(source->pulses, 2 * channel + which, &stream);
      add_noise(stream, first, times, lead * config->rate, self->scale * amplitudes[which],
                sense * phase, sum);
    }
  }
}

/* Neighbouring series are made together, so that each thread writes whole cache lines. */
static void make_tile(const sky_simulator *self, int64_t first_series, int64_t first, int times,
                      float *values) {
  float sums[SERIES_IN_TILE][MOST_NOISE_VALUES + 16]; /* padded, or the rows share cache sets */
  int count = (int)min64(SERIES_IN_TILE, self->series - first_series), parts = self->parts;
  for (int i = 0; i < count; i++) make_series(self, first_series + i, first, times, sums[i]);
  for (int t = 0; t < times; t++) {
    float *row = values + (t * self->series + first_series) * parts;
    for (int i = 0; i < count; i++)
      if (parts == 1)
        row[i] = sums[i][t];
      else
        memcpy(row + 2 * i, &sums[i][2 * t], 2 * sizeof *row);
  }
}

/* The times from `first` to `end` lie within one fit. */
static ryle_status make_span(sky_simulator *self, int64_t first, int64_t end, float *values) {
  static const double unit_vectors[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  const simulator_config *config = &self->config;
  ryle_delay_fit fit = {
      .size = sizeof fit,
      .receivers = 3,
      .positions = unit_vectors,
      .terms = TERMS,
      .start = ryle_time_add_samples(config->start, first - first % self->fit_times, config->rate),
      .seconds = (double)self->fit_times / config->rate};
  for (emitter *source = self->emitters; source < self->emitters + config->source_count; source++) {
    fit.target = source->given.direction;
    if (source->given.sidereal) TRY(ryle_fit_delays(&self->observer, &fit, (double *)source->lead));
  }
  int64_t first_step = first / self->step, end_step = divide_up(end, self->step);
#pragma omp parallel for collapse(2) schedule(dynamic)
  for (int64_t step = first_step; step < end_step; step++)
    for (int64_t series = 0; series < self->series; series += SERIES_IN_TILE) {
      int64_t from = max64(first, step * self->step), to = min64(end, (step + 1) * self->step);
      make_tile(self, series, from, (int)(to - from),
                values + (from - first) * self->series * self->parts);
    }
  return RYLE_OK;
}

ryle_status simulator_run(sky_simulator *simulator, int64_t first_time, int64_t times,
                          float *values) {
  TRY(check_range("first_time", first_time, 0, INT64_MAX / 16));
  TRY(check_range("times", times, 0, INT64_MAX / 16 / simulator->series));
  for (int64_t first = first_time, end; first < first_time + times; first = end) {
    end = min64(first_time + times, round_up(first + 1, simulator->fit_times));
    for (int64_t i = 0; i < simulator->config.source_count; i++) {
      pulsar *pulses = simulator->emitters[i].pulses;
      if (!pulses) continue;
      TRY(pulsar_prepare(pulses, &simulator->table, source_key(simulator, i), first));
      end = min64(end, first + pulsar_span(pulses));
    }
    TRY(make_span(simulator, first, end,
                  values + (first - first_time) * simulator->series * simulator->parts));
  }
  return RYLE_OK;
}
