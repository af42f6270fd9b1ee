/* The dedisperser's selftest: one stream in a single call and in pieces, against the reference. */
#include "selftest/dedisperser.h"

#include "cases/random.h"
#include "core/arguments.h"

#include <stdlib.h>

enum { SAMPLES, FLAGS, OUTPUT, OUTPUT_FLAGS, BUFFERS };
enum { PIECES = 5 };

typedef struct {
  dedispersing problem;
  selftest_case *given;
  void *samples;
  uint8_t *flags;
  dedispersed expected, got;
  int64_t cuts[PIECES + 1];
} dedisperser_test;

/* One variant at work. */
typedef struct {
  const selftest_target *target;
  ryle_dedisperser *dedisperser;
  test_buffer buffers[BUFFERS];
} trial;

static ryle_status start_trial(const dedisperser_test *test, trial *work) {
  const ryle_dedisperser_info *info = &test->problem.info;
  const void *sources[] = {test->samples, test->flags};
  int64_t bytes[BUFFERS] = {info->sample_bytes, info->flag_bytes, info->output_bytes,
                            info->output_flag_bytes};
  for (int i = 0; i < BUFFERS; i++) {
    TRY((i < OUTPUT ? input_alloc : output_alloc)(work->target, bytes[i], &work->buffers[i]));
    if (i < OUTPUT) TRY(buffer_set(work->target, &work->buffers[i], sources[i]));
  }
  return RYLE_OK;
}

static void end_trial(trial *work) {
  ryle_dedisperser_destroy(work->dedisperser);
  for (int i = 0; i < BUFFERS; i++) buffer_free(work->target, &work->buffers[i]);
}

static ryle_status run_stream(const trial *work, const int64_t *cuts, int pieces,
                              dedispersed *result) {
  const selftest_target *target = work->target;
  const test_buffer *buffers = work->buffers;
  TRY(buffer_set(target, &buffers[OUTPUT], NULL));
  TRY(buffer_set(target, &buffers[OUTPUT_FLAGS], NULL));
  ryle_dedisperser_args args = {.size = sizeof args,
                                .samples = buffers[SAMPLES].memory,
                                .flags = buffers[FLAGS].bytes ? buffers[FLAGS].memory : NULL,
                                .output = buffers[OUTPUT].memory,
                                .output_flags = buffers[OUTPUT_FLAGS].memory};
  for (int piece = 0; piece < pieces; piece++) {
    args.first_time = cuts[piece];
    args.times = cuts[piece + 1] - cuts[piece];
    if (!args.times) continue;
    int64_t outputs = ryle_dedisperser_output_count(work->dedisperser, args.times);
    TRY(ryle_dedisperser_run(work->dedisperser, target->stream, &args));
    args.first_output += outputs;
  }
  TRY(ryle_dedisperser_flush(work->dedisperser, target->stream, &args, &result->outputs));
  result->outputs += args.first_output;
  TRY(output_get(target, &buffers[OUTPUT], "output", result->values));
  return output_get(target, &buffers[OUTPUT_FLAGS], "output flags", result->flags);
}

static ryle_status run_whole(const dedisperser_test *test, const trial *work, dedispersed *result) {
  return run_stream(work, (int64_t[]){0, test->problem.config.times}, 1, result);
}

static ryle_status create_trial(dedisperser_test *test, trial *work) {
  test->problem.config.variant = work->target->variant;
  return ryle_dedisperser_create(work->target->device, &test->problem.config, &work->dedisperser);
}

/* The pieces are short and long, and start at aligned and at odd samples. */
static void choose_cuts(dedisperser_test *test, uint64_t *random) {
  int64_t times = test->problem.config.times, *cuts = test->cuts;
  cuts[1] = random_below(random, times / 64 + 1) * 8;
  cuts[2] = max64(times / 16 * 8, cuts[1]);
  cuts[3] = cuts[2] + 1;
  cuts[4] = cuts[3] + random_below(random, (times - cuts[3]) / 8 + 1) * 2;
  cuts[PIECES] = times;
}

/* It waits until a target needs it, as the reference is slow. */
static ryle_status make_expected(dedisperser_test *test) {
  const ryle_dedisperser_info *info = &test->problem.info;
  if (test->samples) return RYLE_OK;
  test->samples = calloc((size_t)info->sample_bytes, 1);
  test->flags = calloc((size_t)info->flag_bytes + 1, 1);
  if (!test->samples || !test->flags) return OUT_OF_MEMORY();
  dedispersed *results[] = {&test->expected, &test->got};
  for (int i = 0; i < COUNT_OF(results); i++) {
    results[i]->values = malloc((size_t)info->output_bytes);
    results[i]->flags = malloc((size_t)info->output_flag_bytes);
    if (!results[i]->values || !results[i]->flags) return OUT_OF_MEMORY();
  }
  TRY(make_dedisperser_inputs(&test->problem, &test->given->random, test->samples, test->flags));
  choose_cuts(test, &test->given->random);
  trial work = {.target = &(selftest_target){.device = test->given->cpu, .variant = "reference"}};
  ryle_status status = create_trial(test, &work);
  if (!status) status = start_trial(test, &work);
  if (!status) status = run_whole(test, &work, &test->expected);
  end_trial(&work);
  return status;
}

static ryle_status check_trial(dedisperser_test *test, trial *work) {
  ryle_dedisperser_info info = {.size = sizeof info};
  TRY(ryle_dedisperser_describe(work->dedisperser, &info));
  TRY(start_trial(test, work));
  if (run_whole(test, work, &test->got) ||
      compare_dedispersed(&test->problem, info.precision, &test->got, &test->expected))
    return FAIL(RYLE_DEVICE_FAILED, "in one call: %s", ryle_error());
  if (run_stream(work, test->cuts, PIECES, &test->got) ||
      compare_dedispersed(&test->problem, info.precision, &test->got, &test->expected))
    return FAIL(RYLE_DEVICE_FAILED, "in pieces: %s", ryle_error());
  return RYLE_OK;
}

static ryle_status run(selftest_case *given) {
  dedisperser_test test = {.given = given};
  ryle_status status = read_dedispersing(given->problem, true, &test.problem);
  for (int i = 0; !status && i < given->target_count; i++) {
    selftest_target *target = &given->targets[i];
    trial work = {.target = target};
    target_created(target, create_trial(&test, &work));
    if (target_is_running(target)) {
      status = make_expected(&test);
      if (!status && check_trial(&test, &work)) target_fails(target, "%s", ryle_error());
    }
    end_trial(&work);
  }
  void *owned[] = {test.samples,        test.flags,      test.expected.values,
                   test.expected.flags, test.got.values, test.got.flags};
  for (int i = 0; i < COUNT_OF(owned); i++) free(owned[i]);
  return status;
}

static const selftest_problems made = {.make = next_dedispersion};

const selftest_block dedisperser_selftest = {"dedisperser", ryle_dedisperser_variant, &made, run};
