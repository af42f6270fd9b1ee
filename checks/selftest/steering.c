/* The selftest of steering: random arrays and beams on each target, against the reference. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <ryle/steering.h>

#include <math.h>
#include <stdio.h>

static const char *const problems[] = {
    "receivers=67:pols=2:channels=9:beams=5:metres=5000:times=70:flag-times=8:flag-channels=2",
    "receivers=300:channels=3:beams=130:metres=1000000",
    "receivers=1:beams=1",
};

static const double TOLERANCE = 1e-6;

typedef struct {
  selftest_case *test;
  ryle_steering_config config;
  ryle_steering_info info;
  double *positions, *frequencies, *directions; /* the last direction is the phase centre */
  float *gains, *taper;
  uint8_t *flags;
  float *expected[2], *got; /* the weights, and the incoherent ones */
} session;

typedef struct {
  ryle_steering *steering;
  test_buffer flags, outputs[2];
} contender;

static void fill_inputs(const session *s, double metres) {
  const ryle_steering_config *config = &s->config;
  uint64_t *random = &s->test->random;
  for (int64_t i = 0; i < 3 * config->receivers; i++)
    s->positions[i] = metres * random_between(random, -1, 1);
  for (int64_t i = 0; i < config->channels; i++)
    s->frequencies[i] = 1e9 * random_between(random, -2, 8);
  for (double *v = s->directions; v <= s->directions + 3 * config->beams; v += 3) {
    double azimuth = random_between(random, 0, 6.3f), elevation = random_between(random, 0, 1.57f);
    v[0] = sin(azimuth) * cos(elevation);
    v[1] = cos(azimuth) * cos(elevation);
    v[2] = sin(elevation);
  }
  for (int64_t i = 0; i < s->info.incoherent_weight_bytes / 2; i++)
    s->gains[i] = i / 2 % 11 == 5 ? 0 : random_between(random, -2, 2);
  for (int64_t i = 0; i < config->receivers; i++)
    s->taper[i] = i % 7 == 3 ? 0 : random_between(random, 0, 1);
  for (int64_t i = 0; i < s->info.flag_bytes; i++) s->flags[i] = random_below(random, 20) ? 0 : 64;
}

static ryle_status make_inputs(session *s) {
  ryle_steering_config *config = &s->config;
  ryle_device *cpu = s->test->cpu;
  int64_t metres = 10;
  const setting settings[] = {
      {"receivers", SETTING_COUNT, &config->receivers, NULL},
      {"pols", SETTING_COUNT, &config->polarizations, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"beams", SETTING_COUNT, &config->beams, NULL},
      {"metres", SETTING_COUNT, &metres, NULL},
      {"times", SETTING_COUNT, &config->times, NULL},
      {"flag-times", SETTING_COUNT, &config->flag_times, NULL},
      {"flag-channels", SETTING_COUNT, &config->flag_channels, NULL},
  };
  TRY(read_settings(s->test->problem, settings, COUNT_OF(settings)));
  for (int i = 0; i < 4; i++)
    TRY(check_range(settings[i].name, *(int64_t *)settings[i].value, 1, 1 << 24));
  TRY(ryle_alloc(cpu, 24 * config->receivers, (void **)&s->positions));
  TRY(ryle_alloc(cpu, 8 * config->channels, (void **)&s->frequencies));
  TRY(ryle_fill(cpu, NULL, s->positions, 0, 24 * config->receivers));
  TRY(ryle_fill(cpu, NULL, s->frequencies, 0, 8 * config->channels));
  config->positions = s->positions;
  config->frequencies = s->frequencies;
  ryle_steering *sizes;
  TRY(ryle_steering_create(cpu, config, &sizes));
  ryle_steering_describe(sizes, &s->info);
  ryle_steering_destroy(sizes);

  TRY(ryle_alloc(cpu, 24 * (config->beams + 1), (void **)&s->directions));
  TRY(ryle_alloc(cpu, 2 * s->info.incoherent_weight_bytes, (void **)&s->gains));
  TRY(ryle_alloc(cpu, 4 * config->receivers, (void **)&s->taper));
  TRY(ryle_alloc(cpu, s->info.flag_bytes + 1, (void **)&s->flags));
  TRY(ryle_alloc(cpu, s->info.weight_bytes, (void **)&s->expected[0]));
  TRY(ryle_alloc(cpu, s->info.incoherent_weight_bytes, (void **)&s->expected[1]));
  TRY(ryle_alloc(cpu, s->info.weight_bytes, (void **)&s->got));
  fill_inputs(s, (double)metres);
  return RYLE_OK;
}

static ryle_status steer(const session *s, const selftest_target *target, contender *on) {
  ryle_steering_config config = s->config;
  config.variant = target->variant;
  TRY(ryle_steering_create(target->device, &config, &on->steering));
  if (target->compile_only) return RYLE_OK;
  TRY(input_alloc(target, s->info.flag_bytes, &on->flags));
  TRY(output_alloc(target, s->info.weight_bytes, &on->outputs[0]));
  TRY(output_alloc(target, s->info.incoherent_weight_bytes, &on->outputs[1]));
  if (s->info.flag_bytes) TRY(buffer_set(target, &on->flags, s->flags));
  ryle_steering_gains gains = {.size = sizeof gains, .gains = s->gains, .taper = s->taper};
  TRY(ryle_steering_set_gains(on->steering, target->stream, &gains));
  TRY(ryle_steering_set_directions(on->steering, target->stream, s->directions));
  ryle_steering_args args = {.size = sizeof args,
                             .weights = on->outputs[0].memory,
                             .incoherent_weights = on->outputs[1].memory,
                             .seconds = 1000,
                             .phase_centre = s->directions + 3 * config.beams,
                             .flags = s->info.flag_bytes ? on->flags.memory : NULL,
                             .times = config.times * 2 / 3};
  return ryle_steering_run(on->steering, target->stream, &args);
}

/* `parts` is 2 for complex values. */
static ryle_status compare(const float *got, const float *expected, int64_t values, int parts) {
  for (int64_t i = 0; i < values; i++) {
    const float *whole = expected + i / parts * parts;
    if (!(fabsf(got[i] - expected[i]) <= TOLERANCE * hypotf(whole[0], parts == 2 ? whole[1] : 0)))
      return FAIL(RYLE_DEVICE_FAILED, "value %" PRId64 " of the %sweights is %.9g, not %.9g", i,
                  parts == 2 ? "" : "incoherent ", got[i], expected[i]);
  }
  return RYLE_OK;
}

/* The reference's outputs become the expected ones. */
static ryle_status try_target(const session *s, const selftest_target *target, bool is_reference) {
  contender on = {0};
  ryle_status status = steer(s, target, &on);
  for (int i = 0; i < 2 && status == RYLE_OK && !target->compile_only; i++) {
    float *got = is_reference ? s->expected[i] : s->got;
    status = output_get(target, &on.outputs[i], "weights", got);
    if (status == RYLE_OK) status = compare(got, s->expected[i], on.outputs[i].bytes / 4, 2 - i);
  }
  test_buffer *buffers[] = {&on.flags, &on.outputs[0], &on.outputs[1]};
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_free(target, buffers[i]);
  ryle_steering_destroy(on.steering);
  return status;
}

static ryle_status run_session(session *s) {
  TRY(make_inputs(s));
  TRY(try_target(s, &(selftest_target){.device = s->test->cpu, .variant = "reference"}, true));
  for (int i = 0; i < s->test->target_count; i++)
    target_created(&s->test->targets[i], try_target(s, &s->test->targets[i], false));
  return RYLE_OK;
}

static ryle_status run(selftest_case *test) {
  session s = {
      .test = test,
      .config = {.size = sizeof s.config, .polarizations = 1, .channels = 1, .latitude = -0.5},
      .info.size = sizeof s.info};
  ryle_status status = run_session(&s);
  void *arrays[] = {s.positions, s.frequencies, s.directions,  s.gains, s.taper,
                    s.flags,     s.expected[0], s.expected[1], s.got};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(test->cpu, arrays[i]);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), 1, NULL};

const selftest_block steering_selftest = {"steering", ryle_steering_variant, &listed, run};
