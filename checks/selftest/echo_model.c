/* The echo model's selftest: rows of random scans against the reference. A problem with `image=1`
 * runs the whole ultrasound imager instead, and one with `image=2` does so with an SVD. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"
#include "selftest/ultrasound.h"

#include <math.h>
#include <ryle/echo_model.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const problems[] = {
    "elements=33:waves=3:frequencies=37:type=ci1",
    "image=1",
    "image=2",
    "image=1:type=ci1",
    "elements=33:waves=3:frequencies=37",
    "elements=129:frequencies=1",
    "elements=129:frequencies=1:type=ci1",
    "elements=2:frequencies=4099",
    "elements=1:frequencies=4099:type=ci1",
};

enum { QUICK_PROBLEMS = 2, MOST_ELEMENTS = 1024, MOST_WAVES = 64, FIRST_PIXEL = 7, PIXELS = 45 };
enum { MOST_SHIFTS = 128 }; /* a problem with more traces has none */

typedef struct {
  ryle_echo_model_config config;
  int64_t image;
  double positions[MOST_ELEMENTS][3], directions[MOST_WAVES][3], times[MOST_WAVES];
  double shifts[MOST_SHIFTS];
  int64_t entries;
  void *codes;
  float *values[2]; /* the reference's, and a target's */
} model_test;

static ryle_status read_problem(const char *text, model_test *test, uint64_t *random) {
  ryle_echo_model_config *config = &test->config;
  *config = (ryle_echo_model_config){.size = sizeof *config,
                                     .elements = 1,
                                     .positions = test->positions[0],
                                     .waves = 1,
                                     .directions = test->directions[0],
                                     .wave_times = test->times,
                                     .sound_speed = 1540,
                                     .x = {5, -9e-3, 4e-3},
                                     .y = {3, 2e-3, -3e-3},
                                     .z = {4, 8e-3, 11e-3},
                                     .frequencies = {1, 3e6, 2.1e4},
                                     .earliest = 15e-6,
                                     .latest = 55e-6,
                                     .f_number = 0.8,
                                     .type = RYLE_CF16};
  const setting settings[] = {
      {"elements", SETTING_COUNT, &config->elements, NULL},
      {"waves", SETTING_COUNT, &config->waves, NULL},
      {"frequencies", SETTING_COUNT, &config->frequencies.count, NULL},
      {"type", SETTING_TYPE, &config->type, NULL},
      {"image", SETTING_COUNT, &test->image, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  TRY(check_range("elements", config->elements, 1, MOST_ELEMENTS));
  TRY(check_range("waves", config->waves, 1, MOST_WAVES));
  for (int64_t i = 0; i < config->elements; i++)
    for (int d = 0; d < 3; d++)
      test->positions[i][d] = random_between(random, -1, 1) * (d ? 2e-3 : 1e-2);
  for (int64_t i = 0; i < config->waves; i++) {
    double *d = test->directions[i];
    d[0] = random_between(random, -0.3f, 0.3f);
    d[1] = random_between(random, -0.3f, 0.3f);
    d[2] = sqrt(1 - d[0] * d[0] - d[1] * d[1]);
    test->times[i] = random_between(random, -2e-6f, 2e-6f);
  }
  for (int i = 0; i < MOST_SHIFTS; i++) test->shifts[i] = random_between(random, -1e6f, 1e6f);
  if (config->waves * config->elements <= MOST_SHIFTS) config->shifts = test->shifts;
  return RYLE_OK;
}

static ryle_status make_rows(model_test *test, const selftest_target *target,
                             ryle_echo_model *model, test_buffer *buffer, int result) {
  ryle_echo_model_info info = {.size = sizeof info};
  TRY(ryle_echo_model_describe(model, &info));
  test->entries = PIXELS * info.columns;
  int64_t bytes = 4 * divide_up(test->entries * ryle_type_bits(test->config.type), 16);
  if (!test->codes) test->codes = malloc((size_t)bytes);
  if (!test->values[result])
    test->values[result] = malloc((size_t)test->entries * sizeof(float[2]));
  if (!test->codes || !test->values[result]) return OUT_OF_MEMORY();
  TRY(output_alloc(target, bytes, buffer));
  TRY(buffer_set(target, buffer, NULL));
  ryle_echo_model_args args = {
      .size = sizeof args, .first_pixel = FIRST_PIXEL, .pixels = PIXELS, .matrix = buffer->memory};
  TRY(ryle_echo_model_run(model, target->stream, &args));
  TRY(output_get(target, buffer, "matrix", test->codes));
  return ryle_decode((ryle_format){.type = test->config.type}, test->codes, 0, 2 * test->entries,
                     test->values[result]);
}

/* A phase is held to 2^-32 turns for each frequency, which may tip a sign that lies on the edge. */
static ryle_status compare(const model_test *test) {
  int64_t wrong = 0, first = 0;
  for (int64_t i = 2 * test->entries - 1; i >= 0; i--)
    if (!(fabsf(test->values[0][i] - test->values[1][i]) <= 1e-3f)) wrong++, first = i;
  int64_t tipped = 2 + (test->entries * test->config.frequencies.count >> 27);
  if (wrong <= (test->config.type == RYLE_CI1 ? tipped : 0)) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "%" PRId64 " values are wrong; value %" PRId64 " is %g, not %g",
              wrong, first, test->values[1][first], test->values[0][first]);
}

/* Result 0 is the reference's. */
static ryle_status try_target(model_test *test, selftest_target *target, int result) {
  ryle_echo_model *model;
  test_buffer buffer = {0};
  test->config.variant = target->variant;
  ryle_status status = ryle_echo_model_create(target->device, &test->config, &model);
  target_created(target, status);
  if (target_is_running(target)) {
    status = make_rows(test, target, model, &buffer, result);
    if (!status && result == 1) status = compare(test);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_echo_model_destroy(model);
  buffer_free(target, &buffer);
  return status;
}

static void try_imager(selftest_target *target, const model_test *test) {
  target_created(target, target->compile_only ? RYLE_UNSUPPORTED
                                              : check_ultrasound(target->device, test->config.type,
                                                                 test->image == 2));
}

static ryle_status run(selftest_case *given) {
  model_test test = {0};
  TRY(read_problem(given->problem, &test, &given->random));
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = try_target(&test, &reference, 0);
  for (int i = 0; !status && i < given->target_count; i++)
    if (test.image)
      try_imager(&given->targets[i], &test);
    else
      try_target(&test, &given->targets[i], 1);
  free(test.codes);
  free(test.values[0]);
  free(test.values[1]);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block echo_model_selftest = {"echo-model", ryle_echo_model_variant, &listed, run};
