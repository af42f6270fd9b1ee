/* The searcher's selftest: its lags against the law of dispersion, and each call's series and
 * boxcars against the reference's. */
#include "cases/random.h"
#include "cases/searching.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <stdlib.h>

/* Decimation, and rings that wrap; wide boxcars; DMs so far apart that they share no rows; channels
 * out of order, with a gap; full sub-bands; and fewer channels than sub-bands. */
static const char *const problems[] = {
    "channels=50:beams=2:times=1024:calls=7:last-times=333:microseconds=2000:last-dm=3000:"
    "threshold=4",
    "channels=16:times=16384:calls=2:microseconds=1000:last-dm=60:threshold=3.5",
    "channels=130:times=640:calls=6:dms=70:dm-step=3.7:first-dm=1:threshold=4:widest=100",
    "channels=61:beams=3:times=256:calls=14:shuffle=7:gap=-300:bottom=1700:top=1300:dms=150:"
    "dm-step=0.21",
    "channels=1024:times=1152:calls=2:dms=140:dm-step=0.1:threshold=3.5",
    "channels=3:times=128:calls=40:first-dm=20:last-dm=40:coherent-dm=30:threshold=4",
};

enum { QUICK_PROBLEMS = 1 };
static const float SNR_TOLERANCE = 1e-3f;

enum { SAMPLES, SERIES, BOXCARS, COUNT, BUFFERS };

/* One searcher, and what its latest call gave. */
typedef struct {
  selftest_target *target;
  ryle_searcher *searcher;
  test_buffer buffers[BUFFERS];
  int32_t *series, count;
  ryle_boxcar *boxcars;
} contender;

typedef struct {
  searching problem;
  ryle_searcher_info info;
  int8_t *samples;
  int64_t *lags;
  contender reference, others[SELFTEST_MOST_TARGETS];
} search_test;

static ryle_status start(search_test *test, selftest_target *target, contender *own) {
  const ryle_searcher_info *info = &test->info;
  own->target = target;
  test->problem.config.variant = target->variant;
  ryle_status status = ryle_searcher_create(target->device, &test->problem.config, &own->searcher);
  if (own == &test->reference) {
    TRY(status);
    TRY(ryle_searcher_describe(own->searcher, &test->info));
  }
  target_created(target, status);
  if (!target_is_running(target)) return RYLE_OK;
  int64_t boxcar_bytes = (info->max_boxcars + 1) * (int64_t)sizeof *own->boxcars;
  own->series = malloc((size_t)info->series_bytes);
  own->boxcars = malloc((size_t)boxcar_bytes);
  if (!own->series || !own->boxcars) return OUT_OF_MEMORY();
  TRY(input_alloc(target, info->sample_bytes, &own->buffers[SAMPLES]));
  TRY(output_alloc(target, info->series_bytes, &own->buffers[SERIES]));
  TRY(output_alloc(target, boxcar_bytes, &own->buffers[BOXCARS]));
  return output_alloc(target, sizeof own->count, &own->buffers[COUNT]);
}

static void stop(contender *own) {
  ryle_searcher_destroy(own->searcher);
  for (int i = 0; own->target && i < BUFFERS; i++) buffer_free(own->target, &own->buffers[i]);
  free(own->series);
  free(own->boxcars);
}

/* Noise with a dead channel, an undispersed pulse of any width, and a stretch at full scale. */
static void make_samples(search_test *test, int64_t call, uint64_t *random) {
  const ryle_searcher_config *config = &test->problem.config;
  int64_t pulse = random_below(random, config->times), width = 1 << random_below(random, 12);
  for (int64_t row = 0; row < config->beams * config->channels; row++)
    for (int64_t t = 0; t < config->times; t++) {
      int64_t value = random_below(random, 21) - random_below(random, 21);
      if (t >= pulse && t < pulse + width) value += 1 + 12 / width;
      if (call == 1 && t < 64) value = t < 32 ? INT8_MAX : INT8_MIN;
      test->samples[row * config->times + t] = (int8_t)(row == 1 && call < 3 ? 0 : value);
    }
}

static int by_place(const void *a, const void *b) {
  const ryle_boxcar *one = a, *other = b;
  if (one->beam != other->beam) return one->beam - other->beam;
  if (one->trial != other->trial) return one->trial - other->trial;
  return (one->end > other->end) - (one->end < other->end);
}

static ryle_status run_call(const search_test *test, contender *own, int64_t times,
                            bool with_series) {
  const selftest_target *target = own->target;
  TRY(buffer_set(target, &own->buffers[SAMPLES], test->samples));
  TRY(buffer_set(target, &own->buffers[SERIES], NULL));
  ryle_searcher_args args = {.size = sizeof args,
                             .samples = own->buffers[SAMPLES].memory,
                             .times = times,
                             .series = with_series ? own->buffers[SERIES].memory : NULL,
                             .boxcars = own->buffers[BOXCARS].memory,
                             .boxcar_count = own->buffers[COUNT].memory};
  TRY(ryle_searcher_run(own->searcher, target->stream, &args));
  TRY(output_get(target, &own->buffers[SERIES], "series", own->series));
  if (test->problem.config.threshold == 0) return RYLE_OK;
  TRY(output_get(target, &own->buffers[BOXCARS], "boxcars", own->boxcars));
  TRY(output_get(target, &own->buffers[COUNT], "count", &own->count));
  TRY(check_range("the count of boxcars", own->count, 0, test->info.max_boxcars));
  qsort(own->boxcars, (size_t)own->count, sizeof *own->boxcars, by_place);
  return RYLE_OK;
}

static ryle_status compare_series(const search_test *test, const contender *own, int64_t times) {
  const ryle_searcher_config *config = &test->problem.config;
  for (int64_t row = 0; row < config->beams * test->info.trial_count; row++) {
    int64_t valid = times / test->info.trials[row % test->info.trial_count].decimation;
    for (int64_t i = row * config->times; i < row * config->times + valid; i++)
      if (own->series[i] != test->reference.series[i])
        return FAIL(RYLE_DEVICE_FAILED, "value %" PRId64 " of series %" PRId64 " is %d, not %d",
                    i % config->times, row, own->series[i], test->reference.series[i]);
  }
  return RYLE_OK;
}

/* Rounding may take a boxcar over the threshold, or decide between two that are all but equal. */
static ryle_status compare_boxcars(const search_test *test, const contender *own) {
  const ryle_boxcar *got = own->boxcars, *got_end = got + own->count;
  const ryle_boxcar *wanted = test->reference.boxcars, *wanted_end = wanted + test->reference.count;
  int ties = 0;
  while (got < got_end || wanted < wanted_end) {
    int order = got == got_end ? 1 : wanted == wanted_end ? -1 : by_place(got, wanted);
    bool paired = got < got_end && wanted < wanted_end && got->beam == wanted->beam &&
                  got->trial == wanted->trial &&
                  fabsf(got->snr - wanted->snr) <= SNR_TOLERANCE * wanted->snr;
    if (paired && ((!order && got->width == wanted->width) || ties++ <= own->count / 1000)) {
      got++;
      wanted++;
      continue;
    }
    const ryle_boxcar *odd = order < 0 ? got++ : wanted++;
    if (!(odd->snr < (1 + SNR_TOLERANCE) * test->problem.config.threshold))
      return FAIL(RYLE_DEVICE_FAILED,
                  "the boxcar of S/N %g and width %d that ends at %" PRId64 " in trial %d is %s",
                  odd->snr, odd->width, odd->end, odd->trial, order < 0 ? "wrong" : "missing");
  }
  return RYLE_OK;
}

static ryle_status run_stream(search_test *test, selftest_case *given) {
  const searching *problem = &test->problem;
  test->samples = malloc((size_t)test->info.sample_bytes);
  test->lags = calloc((size_t)problem->config.channels, sizeof *test->lags);
  if (!test->samples || !test->lags) return OUT_OF_MEMORY();
  for (int64_t trial = 0; trial < test->info.trial_count; trial++)
    TRY(checked_lags(problem, test->reference.searcher, &test->info, trial, test->lags));
  bool any_runs = false;
  for (int i = 0; i < given->target_count; i++) {
    if (start(test, &given->targets[i], &test->others[i]))
      target_fails(&given->targets[i], "%s", ryle_error());
    any_runs |= target_is_running(&given->targets[i]);
  }
  for (int64_t call = 0; any_runs && call < problem->calls; call++) {
    bool is_short = call == problem->calls - 1 && problem->last_times;
    int64_t times = is_short ? problem->last_times : problem->config.times;
    bool with_series = call % 3 != 2 || problem->config.threshold == 0;
    make_samples(test, call, &given->random);
    TRY(run_call(test, &test->reference, times, with_series));
    for (contender *own = test->others; own < test->others + given->target_count; own++)
      if (target_is_running(own->target) &&
          (run_call(test, own, times, with_series) || compare_series(test, own, times) ||
           compare_boxcars(test, own)))
        target_fails(own->target, "call %" PRId64 ": %s", call, ryle_error());
  }
  return RYLE_OK;
}

static ryle_status run(selftest_case *given) {
  search_test test = {.info.size = sizeof test.info};
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = read_searching(given->problem, &test.problem);
  if (!status) status = start(&test, &reference, &test.reference);
  if (!status) status = run_stream(&test, given);
  for (int i = 0; i < given->target_count; i++) stop(&test.others[i]);
  stop(&test.reference);
  free(test.samples);
  free(test.lags);
  free_searching(&test.problem);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block searcher_selftest = {"searcher", ryle_searcher_variant, &listed, run};
