/* The Doppler block's selftest: the maps of noise, with and without some components, against the
 * reference. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <ryle/doppler.h>
#include <stdlib.h>

static const char *const problems[] = {
    "frames=37:components=17:x=13:y=3:z=5:smoothing=3",
    "frames=2:x=130",
    "frames=8:components=1:x=9:z=15:smoothing=5",
    "frames=64:components=32:x=64:z=2",
};

enum { QUICK_PROBLEMS = 2, MODES = RYLE_DOPPLER_POWER + 1 };
static const double TOLERANCE = 2e-5; /* the values are about 1 */

/* The images after the removal, and then room for each mode's map. */
typedef struct {
  ryle_doppler_config config;
  ryle_doppler_args args;
  int64_t values, result_floats;
  float *images, *basis, *results[2]; /* the reference's, and a target's */
} doppler_test;

/* The basis is tones under a random phase for each frame. The images share a slow tone, so that no
 * velocity lies where the phase wraps. */
static ryle_status make_inputs(const char *text, doppler_test *test, uint64_t *random) {
  int64_t *shape = test->config.shape;
  ryle_doppler_args *args = &test->args;
  const setting settings[] = {
      {"frames", SETTING_COUNT, &args->frames, NULL},
      {"components", SETTING_COUNT, &args->components, NULL},
      {"smoothing", SETTING_COUNT, &args->smoothing, NULL},
      {"x", SETTING_COUNT, &shape[2], NULL},
      {"y", SETTING_COUNT, &shape[1], NULL},
      {"z", SETTING_COUNT, &shape[0], NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  TRY(check_range("frames", args->frames, 2, 4096));
  TRY(check_range("components", args->components, 0, args->frames / 2));
  for (int d = 0; d < 3; d++) TRY(check_range("an axis of pixels", shape[d], 1, 4096));
  int64_t pixels = shape[0] * shape[1] * shape[2], frames = args->frames;
  test->values = frames * pixels;
  test->result_floats = (2 + MODES) * test->values;
  test->images = calloc((size_t)test->values, sizeof(float[2]));
  test->basis = calloc((size_t)(frames * frames), sizeof(float[2]));
  for (int i = 0; i < 2; i++) test->results[i] = calloc((size_t)test->result_floats, sizeof(float));
  if (!test->images || !test->basis || !test->results[0] || !test->results[1])
    return OUT_OF_MEMORY();
  for (int64_t n = 0; n < frames; n++) {
    double phase = random_between(random, -3, 3), tone = 0.4 * (double)n;
    for (int64_t i = 0; i < 2 * frames; i++) {
      double angle = phase + 2 * M_PI * (double)(i / 2 * n % frames) / (double)frames;
      test->basis[2 * (i / 2 * frames + n) + i % 2] =
          (float)((i % 2 ? sin(angle) : cos(angle)) / sqrt((double)frames));
    }
    for (int64_t i = 0; i < 2 * pixels; i++)
      test->images[2 * n * pixels + i] =
          (float)(i % 2 ? sin(tone) : cos(tone)) + random_between(random, -0.3f, 0.3f);
  }
  return RYLE_OK;
}

static ryle_status make_results(const doppler_test *test, const selftest_target *target,
                                ryle_doppler *block, test_buffer buffers[2], float *results) {
  ryle_doppler_args args = test->args;
  TRY(input_alloc(target, max64(args.components, 1) * args.frames * 8, &buffers[0]));
  TRY(output_alloc(target, test->result_floats * 4, &buffers[1]));
  TRY(buffer_set(target, &buffers[0], test->basis));
  TRY(ryle_fill(target->device, target->stream, buffers[1].memory, 0, buffers[1].bytes));
  TRY(ryle_upload(target->device, target->stream, buffers[1].memory, test->images,
                  test->values * 8));
  args.basis = buffers[0].memory;
  args.images = buffers[1].memory;
  for (int mode = 0; mode < MODES; mode++, args.components = 0) {
    args.mode = (ryle_ultrasound_mode)mode;
    args.map = (float *)args.images + (2 + mode) * test->values;
    TRY(ryle_doppler_run(block, target->stream, &args));
  }
  return output_get(target, &buffers[1], "maps", results);
}

static ryle_status compare(const doppler_test *test) {
  static const char *const names[] = {"images", "images", "B-mode", "velocity", "power"};
  for (int64_t i = 0; i < test->result_floats; i++)
    if (!(fabsf(test->results[0][i] - test->results[1][i]) <= TOLERANCE))
      return FAIL(RYLE_DEVICE_FAILED, "a value of the %s is %g, not %g", names[i / test->values],
                  test->results[1][i], test->results[0][i]);
  return RYLE_OK;
}

/* Result 0 is the reference's. */
static ryle_status try_target(doppler_test *test, selftest_target *target, int result) {
  ryle_doppler *block;
  test_buffer buffers[2] = {{0}};
  test->config.variant = target->variant;
  ryle_status status = ryle_doppler_create(target->device, &test->config, &block);
  target_created(target, status);
  if (target_is_running(target)) {
    status = make_results(test, target, block, buffers, test->results[result]);
    if (!status && result == 1) status = compare(test);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_doppler_destroy(block);
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *given) {
  doppler_test test = {.config = {.size = sizeof test.config, .shape = {1, 1, 1}},
                       .args = {.size = sizeof test.args, .per_radian = 1}};
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = make_inputs(given->problem, &test, &given->random);
  if (status == RYLE_OK) status = try_target(&test, &reference, 0);
  for (int i = 0; !status && i < given->target_count; i++) try_target(&test, &given->targets[i], 1);
  void *arrays[] = {test.images, test.basis, test.results[0], test.results[1]};
  for (int i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block doppler_selftest = {"doppler", ryle_doppler_variant, &listed, run};
