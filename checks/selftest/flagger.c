/* The flagger's selftest: noise with steady and pulsed interference, against the reference. */
#include "cases/random.h"
#include "cases/samples.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "core/integers.h"
#include "selftest/selftest.h"

#include <ryle/flagger.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const problems[] = {
    "receivers=5:channels=7:times=1100:flag-times=1:flag-channels=3:out-flag-times=1:first=3",
    "type=ci8:receivers=3:channels=9:times=700:block=64:layout=time-major",
    "type=i8:channels=3:times=2501:block=128:flag-times=33:out-flag-times=1:first=5:judged=1",
    "type=ci4:receivers=33:pols=1:times=333:block=48:flag-times=7:out-flag-times=16:first=32",
    "type=cf32:channels=3:times=40000:block=8192:flag-times=1000:layout=part,channel,pol,time",
    "type=ce4m3:receivers=2:channels=40:times=95:block=32:flag-times=32:layout=receiver-major",
    "type=ci12:order=msb-first:channels=5:times=2000:block=1000:out-flag-times=10:flag-times=25",
};

enum { QUICK_PROBLEMS = 3 };
enum { SAMPLES, FLAGS, VERDICTS, OUTPUT, FINDINGS, BUFFERS };

typedef struct {
  ryle_flagger_config config;
  ryle_layout layout;
  int64_t first_time;
  int64_t judged; /* the call gets verdicts */
  ryle_flagger_info info;
  uint8_t *samples, *flags, *verdicts;
  ryle_flagger_finding *findings[2];
  int64_t blocks;     /* of the call, in all series */
  uint8_t *output[2]; /* the reference's, and a target's */
  ryle_flagger_counters counters[2];
} flagging;

static ryle_status read_flagging(const char *text, flagging *problem) {
  ryle_flagger_config *config = &problem->config;
  *config = (ryle_flagger_config){.size = sizeof *config,
                                  .type = RYLE_CF16,
                                  .receivers = 1,
                                  .polarizations = 2,
                                  .channels = 1,
                                  .layout = &problem->layout,
                                  .sigma = 1}; /* so that many blocks of noise lie near a limit */
  const setting settings[] = {
      {"type", SETTING_TYPE, &config->type, NULL},
      {"order", SETTING_ORDER, &config->order, NULL},
      {"receivers", SETTING_COUNT, &config->receivers, NULL},
      {"pols", SETTING_COUNT, &config->polarizations, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"times", SETTING_COUNT, &config->times, NULL},
      {"layout", SETTING_LAYOUT, &problem->layout, NULL},
      {"flag-times", SETTING_COUNT, &config->flag_times, NULL},
      {"flag-channels", SETTING_COUNT, &config->flag_channels, NULL},
      {"block", SETTING_COUNT, &config->block_times, NULL},
      {"out-flag-times", SETTING_COUNT, &config->output_flag_times, NULL},
      {"first", SETTING_COUNT, &problem->first_time, NULL},
      {"judged", SETTING_COUNT, &problem->judged, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  ryle_shape shape = {config->receivers, config->polarizations, config->channels, config->times};
  return ryle_layout_resolve(&problem->layout, config->type, shape, NULL);
}

/* One series in five has a steady carrier, and one has pulses. Flagged samples are NaN or 0. */
static ryle_status make_series(const flagging *problem, int64_t channel, int64_t input,
                               uint64_t *random) {
  const ryle_flagger_config *config = &problem->config;
  const ryle_layout *layout = &problem->layout;
  int64_t pols = config->polarizations, kind = random_below(random, 5);
  int64_t row = channel / max64(config->flag_channels, 1) * config->receivers * pols + input;
  int64_t start = ryle_layout_offset(layout, RYLE_CHANNEL, channel) +
                  ryle_layout_offset(layout, RYLE_RECEIVER, input / pols) +
                  ryle_layout_offset(layout, RYLE_POL, input % pols);
  for (int64_t time = 0; time < config->times; time++) {
    float radius = 2 * sqrtf(-logf(1 - random_between(random, 0, 1)));
    float angle = random_between(random, 0, 2 * (float)M_PI);
    if (kind == 0) radius = 4;
    if (kind == 1 && time % 30 == 0) radius = 7;
    if (config->flag_times &&
        problem
            ->flags[row * divide_up(config->times, config->flag_times) + time / config->flag_times])
      radius = NAN;
    for (int part = 0; part < (config->type & RYLE_COMPLEX ? 2 : 1); part++)
      TRY(ryle_encode((ryle_format){config->type, config->encoding, config->order},
                      &(float){radius * (part ? sinf(angle) : cosf(angle))},
                      start + ryle_layout_offset(layout, RYLE_TIME, time) +
                          ryle_layout_offset(layout, RYLE_PART, part),
                      1, problem->samples));
  }
  return RYLE_OK;
}

static int64_t call_times(const flagging *problem) {
  return max64(problem->config.times - 2 * problem->first_time, 1);
}

static ryle_status make_inputs(flagging *problem, uint64_t *random) {
  const ryle_flagger_config *config = &problem->config;
  problem->samples = calloc((size_t)problem->info.sample_bytes, 1);
  problem->flags = calloc((size_t)problem->info.flag_bytes + 1, 1);
  problem->blocks = config->receivers * config->polarizations * config->channels *
                    divide_up(call_times(problem), config->block_times);
  problem->verdicts = malloc((size_t)problem->blocks);
  for (int i = 0; i < 2; i++) {
    problem->output[i] = malloc((size_t)problem->info.output_flag_bytes);
    problem->findings[i] = calloc((size_t)problem->blocks, sizeof *problem->findings[i]);
    if (!problem->output[i] || !problem->findings[i]) return OUT_OF_MEMORY();
  }
  if (!problem->samples || !problem->flags || !problem->verdicts) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < problem->blocks; i++) problem->verdicts[i] = !random_below(random, 3);
  for (int64_t i = 0; i < problem->info.flag_bytes; i++)
    problem->flags[i] = random_below(random, 8) ? 0 : 0x40;
  for (int64_t channel = 0; channel < config->channels; channel++)
    for (int64_t input = 0; input < config->receivers * config->polarizations; input++)
      TRY(make_series(problem, channel, input, random));
  return RYLE_OK;
}

static ryle_status run_flagger(flagging *problem, const selftest_target *target,
                               ryle_flagger *flagger, test_buffer buffers[static BUFFERS],
                               int result) {
  const ryle_flagger_info *info = &problem->info;
  const void *sources[BUFFERS] = {problem->samples, problem->flags, problem->verdicts};
  int64_t bytes[BUFFERS] = {info->sample_bytes, info->flag_bytes, problem->blocks,
                            info->output_flag_bytes,
                            problem->blocks * (int64_t)sizeof(ryle_flagger_finding)};
  for (int i = 0; i < BUFFERS; i++) {
    TRY((i < OUTPUT ? input_alloc : output_alloc)(target, bytes[i], &buffers[i]));
    TRY(buffer_set(target, &buffers[i], sources[i]));
  }
  ryle_flagger_args args = {.size = sizeof args,
                            .samples = buffers[SAMPLES].memory,
                            .first_time = problem->first_time,
                            .times = call_times(problem),
                            .flags = info->flag_bytes ? buffers[FLAGS].memory : NULL,
                            .output_flags = buffers[OUTPUT].memory,
                            .findings = buffers[FINDINGS].memory,
                            .verdicts = problem->judged ? buffers[VERDICTS].memory : NULL};
  TRY(ryle_flagger_run(flagger, target->stream, &args));
  TRY(output_get(target, &buffers[OUTPUT], "flags", problem->output[result]));
  TRY(output_get(target, &buffers[FINDINGS], "findings", problem->findings[result]));
  problem->counters[result].size = sizeof problem->counters[result];
  return ryle_flagger_read_counters(flagger, target->stream, &problem->counters[result]);
}

/* Sums in single precision may tip one block that lies on a limit. */
static ryle_status compare(const flagging *problem) {
  const ryle_flagger_counters *expected = &problem->counters[0], *got = &problem->counters[1];
  int64_t tipped = llabs(got->failed - expected->failed), wrong = 0;
  if (got->tested != expected->tested || tipped > 1)
    return FAIL(RYLE_DEVICE_FAILED,
                "%" PRId64 " of %" PRId64 " blocks failed, not %" PRId64 " of %" PRId64,
                got->failed, got->tested, expected->failed, expected->tested);
  for (int64_t i = 0; i < problem->blocks; i++) {
    ryle_flagger_finding right = problem->findings[0][i], found = problem->findings[1][i];
    if (fabsf(found.power - right.power) > 1e-4f * right.power ||
        (found.side != right.side && !tipped))
      return FAIL(RYLE_DEVICE_FAILED, "block %" PRId64 " has power %g and side %d, not %g and %d",
                  i, found.power, found.side, right.power, right.side);
  }
  for (int64_t i = 0; i < problem->info.output_flag_bytes; i++)
    wrong += problem->output[0][i] != problem->output[1][i];
  if (wrong * problem->info.output_flag_times <= tipped * problem->config.block_times)
    return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "%" PRId64 " flags are wrong", wrong);
}

/* Result 0 is the reference's, which also makes the inputs. */
static ryle_status try_target(flagging *problem, selftest_target *target, int result,
                              uint64_t *random) {
  ryle_flagger *flagger;
  test_buffer buffers[BUFFERS] = {0};
  problem->config.variant = target->variant;
  ryle_status status = ryle_flagger_create(target->device, &problem->config, &flagger);
  target_created(target, status);
  if (target_is_running(target)) {
    status = ryle_flagger_describe(flagger, &problem->info);
    if (!status && result == 0) status = make_inputs(problem, random);
    if (!status) status = run_flagger(problem, target, flagger, buffers, result);
    if (!status && result == 1) status = compare(problem);
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_flagger_destroy(flagger);
  for (int i = 0; i < COUNT_OF(buffers); i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *test) {
  flagging problem = {.info.size = sizeof problem.info};
  TRY(read_flagging(test->problem, &problem));
  if (!problem.config.block_times) problem.config.block_times = 256;
  selftest_target reference = {.device = test->cpu, .variant = "reference"};
  ryle_status status = try_target(&problem, &reference, 0, &test->random);
  for (int i = 0; !status && i < test->target_count; i++)
    try_target(&problem, &test->targets[i], 1, NULL);
  free(problem.samples);
  free(problem.flags);
  free(problem.verdicts);
  for (int i = 0; i < 2; i++) {
    free(problem.output[i]);
    free(problem.findings[i]);
  }
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block flagger_selftest = {"flagger", ryle_flagger_variant, &listed, run};
