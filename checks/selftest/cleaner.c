/* The cleaner's selftest, against the reference, on noise with each kind of interference and loss.
 * The stream has two and a half windows, and each target's calls cut it at other places. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <ryle/cleaner.h>

#include <stdlib.h>

static const char *const problems[] = {
    "channels=70:beams=2:times=1040:weights=1",
    "channels=300:times=4112:type=u8:time-major=1",
    "channels=33:beams=3:times=512:products=2:weights=1:time-major=1",
    "channels=5:times=64:keep=1",
};

enum { QUICK_PROBLEMS = 1, WINDOWS = 3 };
enum { POWERS, WEIGHTS, FLAGS, OUTPUT, BUFFERS };

typedef struct {
  ryle_cleaner_config config;
  int64_t with_weights, time_major, times, samples; /* the last two of the whole stream */
  ryle_power_strides strides;
  void *inputs[OUTPUT];
  int8_t *expected, *got; /* [window][beam][channel][time] */
  ryle_cleaner_counters counters;
} cleaner_test;

static float make_power(const cleaner_test *test, int64_t channel, int64_t t, uint64_t *random) {
  float power = 60 + (float)(channel % 9) * 5;
  for (int i = 0; i < 3; i++) power += random_between(random, -6, 6);
  if (t % 701 == 300) power += 90;
  if (channel == 2) power += (float)(t / 50 % 2) * 20;
  if (channel == 20 && t / 8 == 11) power += 70;
  if (t > test->config.times) power += 4 * sinf((float)t / 40);
  if (channel == 4 || t / 64 == 7) power = 77;
  return t == 99 && channel == 1 && !test->config.type ? NAN : power;
}

static ryle_status make_inputs(cleaner_test *test, uint64_t *random) {
  const ryle_cleaner_config *config = &test->config;
  int64_t channels = config->channels, rows = config->beams * channels;
  test->times = (2 * WINDOWS - 1) * config->times / 2 + 3;
  test->samples = rows * test->times;
  test->strides = test->time_major
                      ? (ryle_power_strides){channels, test->samples, 1, rows}
                      : (ryle_power_strides){channels * test->times, test->samples, test->times, 1};
  float *powers = test->inputs[POWERS] = calloc(2 * (size_t)test->samples, sizeof *powers);
  float *weights = test->inputs[WEIGHTS] = calloc((size_t)test->samples, sizeof *weights);
  uint8_t *flags = test->inputs[FLAGS] = calloc((size_t)test->samples, 1);
  test->expected = calloc(WINDOWS * (size_t)rows, (size_t)config->times);
  test->got = calloc(WINDOWS * (size_t)rows, (size_t)config->times);
  if (!powers || !weights || !flags || !test->expected || !test->got) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < 2 * test->samples; i++) {
    int64_t place = i % test->samples;
    float power = make_power(test, place / test->strides.channel % channels,
                             place / test->strides.time % test->times, random);
    if (config->type == RYLE_U8)
      ((uint8_t *)powers)[i] = (uint8_t)power;
    else
      powers[i] = power;
    weights[place] = random_below(random, 10) ? 1 : (float)random_below(random, 4) / 4;
    flags[place] = random_below(random, 30) == 0;
  }
  return RYLE_OK;
}

static ryle_status run_stream(const cleaner_test *test, const selftest_target *target,
                              ryle_cleaner *cleaner, test_buffer *buffers, uint64_t *random,
                              int8_t *output) {
  const ryle_cleaner_config *config = &test->config;
  int64_t bytes[] = {8 * test->samples, 4 * test->samples, test->samples};
  for (int i = 0; i < OUTPUT; i++) {
    TRY(input_alloc(target, bytes[i], &buffers[i]));
    TRY(buffer_set(target, &buffers[i], test->inputs[i]));
  }
  TRY(output_alloc(target, config->beams * config->channels * config->times, &buffers[OUTPUT]));
  ryle_cleaner_args args = {.size = sizeof args,
                            .strides = test->strides,
                            .weight_strides = test->strides,
                            .flag_strides = test->strides,
                            .output = buffers[OUTPUT].memory};
  for (int64_t done = 0; done < test->times; done += args.times) {
    int64_t room = ryle_cleaner_room(cleaner), offset = done * test->strides.time;
    args.times = min64(min64(1 + random_below(random, config->times), room), test->times - done);
    args.powers = (char *)buffers[POWERS].memory + offset * (config->type == RYLE_U8 ? 1 : 4);
    if (test->with_weights) {
      args.weights = (float *)buffers[WEIGHTS].memory + offset;
      args.flags = (uint8_t *)buffers[FLAGS].memory + offset;
    }
    TRY(buffer_set(target, &buffers[OUTPUT], NULL));
    TRY(ryle_cleaner_run(cleaner, target->stream, &args));
    if (args.times < room) continue;
    TRY(output_get(target, &buffers[OUTPUT], "output", output));
    output += buffers[OUTPUT].bytes;
  }
  TRY(ryle_cleaner_flush(cleaner, target->stream, args.output, &args.times));
  return output_get(target, &buffers[OUTPUT], "output", output);
}

/* Sums in another order may round a few samples the other way. */
static ryle_status compare(const cleaner_test *test, const ryle_cleaner_counters *counters) {
  int64_t count = WINDOWS * test->config.beams * test->config.channels * test->config.times;
  for (int64_t i = 0, differing = 0; i < count; i++) {
    differing += test->got[i] != test->expected[i];
    if (abs(test->got[i] - test->expected[i]) > 1 || differing > 2 + count / 100)
      return FAIL(RYLE_DEVICE_FAILED, "byte %" PRId64 " is %d, not %d", i, test->got[i],
                  test->expected[i]);
  }
  const ryle_cleaner_counters *wanted = &test->counters;
  if (counters->in_masked_channels == wanted->in_masked_channels &&
      counters->missing == wanted->missing && counters->broadband == wanted->broadband &&
      fabs(counters->skewness - wanted->skewness) < 1e-3)
    return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "the counters differ from the reference's");
}

static ryle_status try_target(cleaner_test *test, selftest_target *target, bool is_reference,
                              uint64_t *random) {
  ryle_cleaner *cleaner;
  ryle_cleaner_counters counters = {.size = sizeof counters};
  test_buffer buffers[BUFFERS] = {0};
  test->config.variant = target->variant;
  ryle_status status = ryle_cleaner_create(target->device, &test->config, &cleaner);
  target_created(target, status);
  if (target_is_running(target)) {
    if (is_reference) status = make_inputs(test, random);
    int8_t *output = is_reference ? test->expected : test->got;
    if (!status) status = run_stream(test, target, cleaner, buffers, random, output);
    if (!status) status = ryle_cleaner_read_counters(cleaner, target->stream, &counters);
    if (is_reference) test->counters = counters;
    if (!status && !is_reference) status = compare(test, &counters);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_cleaner_destroy(cleaner);
  for (int i = 0; i < BUFFERS; i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *given) {
  cleaner_test test = {.config = {.size = sizeof test.config, .beams = 1}};
  int64_t keep = 0;
  const setting settings[] = {
      {"type", SETTING_TYPE, &test.config.type, NULL},
      {"beams", SETTING_COUNT, &test.config.beams, NULL},
      {"products", SETTING_COUNT, &test.config.products, NULL},
      {"channels", SETTING_COUNT, &test.config.channels, NULL},
      {"times", SETTING_COUNT, &test.config.times, NULL},
      {"keep", SETTING_COUNT, &keep, NULL},
      {"weights", SETTING_COUNT, &test.with_weights, NULL},
      {"time-major", SETTING_COUNT, &test.time_major, NULL},
  };
  TRY(read_settings(given->problem, settings, COUNT_OF(settings)));
  test.config.beams = max64(test.config.beams, 1);
  test.config.keep_channels = test.config.keep_broadband = keep;
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = try_target(&test, &reference, true, &given->random);
  for (int i = 0; !status && i < given->target_count; i++)
    try_target(&test, &given->targets[i], false, &given->random);
  for (int i = 0; i < OUTPUT; i++) free(test.inputs[i]);
  free(test.expected);
  free(test.got);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block cleaner_selftest = {"cleaner", ryle_cleaner_variant, &listed, run};
