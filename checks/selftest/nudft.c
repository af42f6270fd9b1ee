/* The Fourier transform's selftest, against the reference's float64 sums. */
#include "cases/random.h"
#include "cases/transforming.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define HALF ":precision=cf16"
#define ADJOINT ":direction=adjoint"

/* Sizes lie round the edges of tiles, runs and lines. With turns=0 all terms are in phase, which is
 * the worst case for a sum's rounding. */
static const char *const problems[] = {
    "points=70:grid0=19:grid1=65" ADJOINT HALF,
    "points=131:dimensions=3:frequencies=37:turns=20000000",
    "points=200000:frequencies=3:batch=4:turns=0" HALF,
    "points=3:grid0=200000:turns=0" ADJOINT HALF,
    "points=260:grid0=100:grid1=65" HALF,
    "points=9:grid0=3:grid1=70:grid2=257:batch=2:turns=20000000" HALF,
    "points=257:grid0=35:grid1=7:grid2=5:batch=3:turns=20000000" ADJOINT HALF,
    "points=65:grid0=1000:batch=5" HALF,
    "points=33:grid0=6:grid1=11:batch=131" HALF,
    "points=513:dimensions=2:frequencies=129:batch=19" ADJOINT HALF,
    "points=4100:dimensions=3:frequencies=17:batch=7",
    "points=1:frequencies=1",
    "points=2:frequencies=2100:batch=300" HALF,
    "points=300:grid0=3:grid1=300:batch=2" ADJOINT,
};

enum { QUICK_PROBLEMS = 2 };

/* Each call works on what the one before it left. */
typedef enum { WHOLE, ADD_SOME_POINTS, OUT_OF_RANGE, CALLS } transform_call;
static const char *const CALL_NAMES[CALLS] = {"all points", "adding some points", "out of range"};

enum { POINTS, FREQUENCIES, INPUT, OUTPUT, BUFFERS };

typedef struct {
  transforming problem;
  ryle_nudft_info info;
  float *expected[CALLS], *got;
} transform_test;

static ryle_status make_inputs(transform_test *test, uint64_t *random) {
  transforming *problem = &test->problem;
  TRY(make_transform_inputs(problem, random));
  for (int64_t i = 0; !problem->turns && i < 2 * problem->config.batch * problem->inputs; i++)
    problem->input[i] = i % 2 ? 0.7f : -1.1f;
  for (int call = 0; call <= CALLS; call++) {
    float **output = call < CALLS ? &test->expected[call] : &test->got;
    *output = malloc((size_t)test->info.output_bytes);
    if (!*output) return OUT_OF_MEMORY();
  }
  return RYLE_OK;
}

static ryle_status compare(const transform_test *test, transform_call call) {
  const transforming *problem = &test->problem;
  for (int64_t b = 0; b < problem->config.batch; b++) {
    double tolerance = transform_tolerance(
        test->info.error_bound, problem->input + 2 * b * problem->inputs, problem->inputs);
    for (int64_t i = 0; i < problem->outputs; i++) {
      const float *got = test->got + 2 * (b * problem->outputs + i);
      const float *expected = test->expected[call] + 2 * (b * problem->outputs + i);
      double error = hypot((double)got[0] - expected[0], (double)got[1] - expected[1]);
      if (call == OUT_OF_RANGE ? isnan(got[0]) && isnan(got[1]) : error <= (call + 1) * tolerance)
        continue;
      return FAIL(RYLE_DEVICE_FAILED,
                  "%s: output %" PRId64 " of transform %" PRId64 " is %.8g%+.8gi, not %.8g%+.8gi",
                  CALL_NAMES[call], i, b, got[0], got[1], expected[0], expected[1]);
    }
  }
  return RYLE_OK;
}

static ryle_status run_calls(transform_test *test, const selftest_target *target, ryle_nudft *nudft,
                             test_buffer buffers[static BUFFERS], bool is_reference) {
  static const double TOO_FAR = 1e30;
  const transforming *problem = &test->problem;
  const void *sources[BUFFERS] = {problem->points, problem->listed, problem->input, NULL};
  int64_t bytes[BUFFERS] = {test->info.point_bytes, test->info.frequency_bytes,
                            test->info.input_bytes, test->info.output_bytes};
  for (int i = 0; i < BUFFERS; i++) {
    TRY((i == OUTPUT ? output_alloc : input_alloc)(target, bytes[i], &buffers[i]));
    TRY(buffer_set(target, &buffers[i], sources[i]));
  }
  ryle_nudft_args args = {.size = sizeof args,
                          .points = buffers[POINTS].memory,
                          .frequencies = bytes[FREQUENCIES] ? buffers[FREQUENCIES].memory : NULL,
                          .input = buffers[INPUT].memory,
                          .output = buffers[OUTPUT].memory};
  for (transform_call call = WHOLE; call < CALLS; call++) {
    args.add = call == ADD_SOME_POINTS;
    args.point_count = args.add ? divide_up(problem->config.points, 3) : 0;
    if (call == OUT_OF_RANGE)
      TRY(ryle_upload(target->device, target->stream,
                      (char *)buffers[POINTS].memory + bytes[POINTS] - sizeof TOO_FAR, &TOO_FAR,
                      sizeof TOO_FAR));
    TRY(ryle_nudft_run(nudft, target->stream, &args));
    TRY(output_get(target, &buffers[OUTPUT], "output",
                   is_reference ? test->expected[call] : test->got));
    if (!is_reference) TRY(compare(test, call));
  }
  return RYLE_OK;
}

/* The reference gets `random`, and makes the inputs with it. */
static ryle_status try_target(transform_test *test, selftest_target *target, uint64_t *random) {
  ryle_nudft *nudft;
  test_buffer buffers[BUFFERS] = {0};
  test->problem.config.variant = target->variant;
  ryle_status status = ryle_nudft_create(target->device, &test->problem.config, &nudft);
  target_created(target, status);
  if (target_is_running(target)) {
    status = ryle_nudft_describe(nudft, &test->info);
    if (!status && random) status = make_inputs(test, random);
    if (!status) status = run_calls(test, target, nudft, buffers, random);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_nudft_destroy(nudft);
  for (int i = 0; i < BUFFERS; i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *given) {
  transform_test test = {.info.size = sizeof test.info};
  TRY(read_transforming(given->problem, &test.problem));
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = try_target(&test, &reference, &given->random);
  for (int i = 0; !status && i < given->target_count; i++)
    try_target(&test, &given->targets[i], NULL);
  free_transform_inputs(&test.problem);
  for (int call = 0; call < CALLS; call++) free(test.expected[call]);
  free(test.got);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block nudft_selftest = {"nudft", ryle_nudft_variant, &listed, run};
