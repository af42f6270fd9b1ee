/* The leveller's selftest: random codes, whose share of inner values changes along the buffer. All
 * variants take their levels from one table, so they agree bit for bit. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <ryle/leveller.h>

#include <stdlib.h>

static const char *const problems[] = {
    "receivers=3:channels=5:times=1100:flag-times=70:flag-channels=2:first=3:layout=time-major",
    "type=i2:encoding=mark5b:pols=1:times=40000:block=1000",
    "type=i2:encoding=half-offset:channels=8:times=5000:flag-times=1:layout=time,channel,pol",
    "order=msb-first+imag-first:encoding=sign-magnitude:times=70000:block=65536:first=1",
};

enum { QUICK_PROBLEMS = 1 };
enum { SAMPLES, FLAGS, OUTPUT, BUFFERS };

typedef struct {
  ryle_leveller_config config;
  ryle_layout layout;
  int64_t first_time;
  ryle_leveller_info info;
  uint8_t *samples, *flags;
  uint32_t *expected, *got;
} levelling;

static ryle_status read_levelling(const char *text, levelling *test) {
  ryle_leveller_config *config = &test->config;
  *config = (ryle_leveller_config){.size = sizeof *config,
                                   .type = RYLE_CI2,
                                   .receivers = 1,
                                   .polarizations = 2,
                                   .channels = 1,
                                   .layout = &test->layout};
  TRY(ryle_layout_parse("receiver,pol,channel,time", &test->layout));
  const setting settings[] = {
      {"type", SETTING_TYPE, &config->type, NULL},
      {"encoding", SETTING_ENCODING, &config->encoding, NULL},
      {"order", SETTING_ORDER, &config->order, NULL},
      {"receivers", SETTING_COUNT, &config->receivers, NULL},
      {"pols", SETTING_COUNT, &config->polarizations, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"times", SETTING_COUNT, &config->times, NULL},
      {"layout", SETTING_LAYOUT, &test->layout, NULL},
      {"flag-times", SETTING_COUNT, &config->flag_times, NULL},
      {"flag-channels", SETTING_COUNT, &config->flag_channels, NULL},
      {"block", SETTING_COUNT, &config->block_times, NULL},
      {"first", SETTING_COUNT, &test->first_time, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  ryle_shape shape = {config->receivers, config->polarizations, config->channels, config->times};
  return ryle_layout_resolve(&test->layout, config->type, shape, NULL);
}

static ryle_status make_inputs(levelling *test, uint64_t *random) {
  const ryle_leveller_info *info = &test->info;
  test->samples = malloc((size_t)info->sample_bytes);
  test->flags = malloc((size_t)info->flag_bytes + 1);
  test->expected = malloc((size_t)info->output_bytes);
  test->got = malloc((size_t)info->output_bytes);
  if (!test->samples || !test->flags || !test->expected || !test->got) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < info->sample_bytes; i++)
    test->samples[i] =
        random_below(random, info->sample_bytes) < i ? (uint8_t)random_bits(random) : 0;
  for (int64_t i = 0; i < info->flag_bytes; i++) test->flags[i] = !random_below(random, 3);
  return RYLE_OK;
}

static ryle_status run_call(const levelling *test, const selftest_target *target,
                            ryle_leveller *leveller, test_buffer buffers[static BUFFERS],
                            uint32_t *result) {
  const ryle_leveller_info *info = &test->info;
  const void *sources[BUFFERS] = {test->samples, test->flags};
  int64_t bytes[BUFFERS] = {info->sample_bytes, info->flag_bytes, info->output_bytes};
  for (int i = 0; i < BUFFERS; i++) {
    TRY((i < OUTPUT ? input_alloc : output_alloc)(target, bytes[i], &buffers[i]));
    TRY(buffer_set(target, &buffers[i], sources[i]));
  }
  ryle_leveller_args args = {.size = sizeof args,
                             .samples = buffers[SAMPLES].memory,
                             .first_time = test->first_time,
                             .times = max64(test->config.times - 2 * test->first_time, 1),
                             .flags = info->flag_bytes ? buffers[FLAGS].memory : NULL,
                             .output = buffers[OUTPUT].memory};
  TRY(ryle_leveller_run(leveller, target->stream, &args));
  TRY(output_get(target, &buffers[OUTPUT], "output", result));
  for (int64_t i = 0; i < info->output_bytes / (int64_t)sizeof *result; i++)
    if (result[i] != test->expected[i])
      return FAIL(RYLE_DEVICE_FAILED, "value %" PRId64 " has the bits %08x, not %08x", i, result[i],
                  test->expected[i]);
  return RYLE_OK;
}

/* The reference gets `random`, and makes the inputs with it. */
static ryle_status try_target(levelling *test, selftest_target *target, uint64_t *random) {
  ryle_leveller *leveller;
  test_buffer buffers[BUFFERS] = {0};
  test->config.variant = target->variant;
  ryle_status status = ryle_leveller_create(target->device, &test->config, &leveller);
  target_created(target, status);
  if (target_is_running(target)) {
    status = ryle_leveller_describe(leveller, &test->info);
    if (!status && random) status = make_inputs(test, random);
    if (!status)
      status = run_call(test, target, leveller, buffers, random ? test->expected : test->got);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_leveller_destroy(leveller);
  for (int i = 0; i < BUFFERS; i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *given) {
  levelling test = {.info.size = sizeof test.info};
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = read_levelling(given->problem, &test);
  if (!status) status = try_target(&test, &reference, &given->random);
  for (int i = 0; !status && i < given->target_count; i++)
    try_target(&test, &given->targets[i], NULL);
  void *owned[] = {test.samples, test.flags, test.expected, test.got};
  for (int i = 0; i < COUNT_OF(owned); i++) free(owned[i]);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block leveller_selftest = {"leveller", ryle_leveller_variant, &listed, run};
