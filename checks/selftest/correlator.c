/* One case of the correlator's selftest: several calls on each target, against the reference. */
#include "selftest/correlator.h"

#include "cases/random.h"
#include "cases/samples.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <stdlib.h>

enum {
  WITH_RANGE = 1,
  WITH_FLAGS = 2, /* if the problem has any */
  WITH_COUNTS = 4,
  WITH_ADD = 8,       /* to what the call before should have given */
  WITH_OVERFLOW = 16, /* one sum starts at the largest integer */
};

typedef struct {
  const char *name;
  data_pattern pattern;
  unsigned with;
} trial;

/* In order of importance, as large problems get only the first few. */
static const trial trials[] = {
    {"random data", DATA_RANDOM, WITH_COUNTS},
    {"adding", DATA_SPARSE_LOWEST, WITH_RANGE | WITH_FLAGS | WITH_COUNTS | WITH_ADD},
    {"constant data", DATA_CONSTANT, 0},
    {"one lowest value", DATA_ONE_LOWEST, 0},
    {"overflow", DATA_RANDOM, WITH_ADD | WITH_OVERFLOW},
    {"flags", DATA_RANDOM, WITH_FLAGS | WITH_COUNTS},
    {"a range", DATA_RANDOM, WITH_RANGE},
    {"a range of constant data", DATA_CONSTANT, WITH_RANGE | WITH_FLAGS | WITH_COUNTS},
    {"adding a range", DATA_RANDOM, WITH_RANGE | WITH_ADD},
};

/* Trials stop after the first LEAST_TRIALS once they have cost this much, in multiply-adds. */
static const double MOST_WORK = 3e8;
enum { LEAST_TRIALS = 3, WORK_PER_SUM = 16, WORK_PER_BYTE = 16 };

typedef struct {
  ryle_correlator *correlator;
  test_buffer samples, flags, visibilities, counts;
} contender;

typedef struct {
  selftest_case *test;
  correlation problem;
  ryle_correlator_info info;
  ryle_correlator *reference;
  contender contenders[SELFTEST_MOST_TARGETS];
  call_inputs inputs;
  call_outputs before, expected, got;
} session;

static ryle_correlator_args common_args(const session *s, const trial *call) {
  return (ryle_correlator_args){.size = sizeof(ryle_correlator_args),
                                .first_time = s->inputs.first_time,
                                .times = s->inputs.times,
                                .add = call->with & WITH_ADD};
}

static ryle_status run_and_wait(ryle_correlator *correlator, ryle_stream stream,
                                const ryle_correlator_args *args, bool *overflowed) {
  ryle_correlator_counters counters = {.size = sizeof counters};
  TRY(ryle_correlator_run(correlator, stream, args));
  TRY(ryle_correlator_read_counters(correlator, stream, &counters));
  *overflowed = counters.overflowed;
  return RYLE_OK;
}

static ryle_status run_reference(session *s, const trial *call) {
  if (call->with & WITH_ADD) {
    memcpy(s->before.visibilities, s->expected.visibilities, (size_t)s->info.visibility_bytes);
    if (call->with & WITH_COUNTS)
      memcpy(s->before.counts, s->expected.counts, (size_t)s->info.count_bytes);
  }
  ryle_correlator_args args = common_args(s, call);
  args.samples = s->inputs.samples;
  args.flags = s->inputs.flagged ? s->inputs.flags : NULL;
  args.visibilities = s->expected.visibilities;
  args.counts = call->with & WITH_COUNTS ? s->expected.counts : NULL;
  return run_and_wait(s->reference, NULL, &args, &s->expected.overflowed);
}

static ryle_status try_target(session *s, const trial *call, const selftest_target *target,
                              const contender *on) {
  ryle_correlator_args args = common_args(s, call);
  args.samples = on->samples.memory;
  args.flags = s->inputs.flagged ? on->flags.memory : NULL;
  args.visibilities = on->visibilities.memory;
  args.counts = call->with & WITH_COUNTS ? on->counts.memory : NULL;
  TRY(buffer_set(target, &on->samples, s->inputs.samples));
  TRY(buffer_set(target, &on->visibilities, args.add ? s->before.visibilities : NULL));
  if (args.flags) TRY(buffer_set(target, &on->flags, s->inputs.flags));
  if (args.counts) TRY(buffer_set(target, &on->counts, args.add ? s->before.counts : NULL));
  TRY(run_and_wait(on->correlator, target->stream, &args, &s->got.overflowed));

  TRY(output_get(target, &on->visibilities, "visibilities", s->got.visibilities));
  TRY(compare_visibilities(&s->problem, &s->info, s->got.visibilities, s->expected.visibilities));
  if (args.counts) {
    TRY(output_get(target, &on->counts, "counts", s->got.counts));
    TRY(compare_counts(&s->problem, &s->info, s->got.counts, s->expected.counts));
  }
  if (s->got.overflowed == s->expected.overflowed) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "the overflow flag is wrongly %s",
              s->got.overflowed ? "set" : "clear");
}

static void choose_range(session *s, const trial *call) {
  uint64_t *random = &s->test->random;
  int64_t times = s->problem.config.times;
  bool ranged = call->with & WITH_RANGE;
  s->inputs.first_time = ranged ? random_below(random, times) : 0;
  times -= s->inputs.first_time;
  s->inputs.times = ranged ? 1 + random_below(random, times) : times;
}

static void plant_largest(session *s) {
  int64_t channel = random_below(&s->test->random, s->problem.config.channels);
  int64_t input = random_below(&s->test->random, s->problem.inputs);
  int64_t index = channel * s->problem.visibilities + visibility_index(&s->problem, input, input);
  if (s->info.sum_type == RYLE_CI32)
    ((int32_t *)s->expected.visibilities)[2 * index] = INT32_MAX;
  else
    ((int64_t *)s->expected.visibilities)[2 * index] = INT64_MAX;
}

static bool applies(const session *s, const trial *call) {
  if (call->with & WITH_OVERFLOW)
    return s->info.sum_type == RYLE_CI32 || s->info.sum_type == RYLE_CI64;
  return call->pattern != DATA_ONE_LOWEST || !is_floating_point(s->problem.config.type);
}

static ryle_status run_trial(session *s, const trial *call) {
  choose_range(s, call);
  s->inputs.flagged = call->with & WITH_FLAGS && s->problem.config.flag_times;
  TRY(make_inputs(&s->problem, &s->info, call->pattern, &s->test->random, &s->inputs));
  if (call->with & WITH_OVERFLOW) plant_largest(s);
  TRY(run_reference(s, call));
  for (int i = 0; i < s->test->target_count; i++) {
    selftest_target *target = &s->test->targets[i];
    if (target_is_running(target) && try_target(s, call, target, &s->contenders[i]) != RYLE_OK)
      target_fails(target, "%s (times %" PRId64 " to %" PRId64 "%s): %s", call->name,
                   s->inputs.first_time, s->inputs.first_time + s->inputs.times - 1,
                   s->inputs.flagged ? ", flagged" : "", ryle_error());
  }
  return RYLE_OK;
}

static ryle_status create_contender(session *s, const selftest_target *target, contender *made) {
  ryle_correlator_config config = s->problem.config;
  config.variant = target->variant;
  TRY(ryle_correlator_create(target->device, &config, &made->correlator));
  if (target->compile_only) return RYLE_OK;
  TRY(input_alloc(target, s->info.sample_bytes, &made->samples));
  TRY(input_alloc(target, s->info.flag_bytes, &made->flags));
  TRY(output_alloc(target, s->info.visibility_bytes, &made->visibilities));
  return output_alloc(target, s->info.count_bytes, &made->counts);
}

static ryle_status alloc_host_arrays(session *s) {
  ryle_device *cpu = s->test->cpu;
  TRY(ryle_alloc(cpu, s->info.sample_bytes, (void **)&s->inputs.samples));
  TRY(ryle_alloc(cpu, max64(s->info.flag_bytes, 1), (void **)&s->inputs.flags));
  call_outputs *outputs[] = {&s->before, &s->expected, &s->got};
  for (int i = 0; i < COUNT_OF(outputs); i++) {
    TRY(ryle_alloc(cpu, s->info.visibility_bytes, &outputs[i]->visibilities));
    TRY(ryle_alloc(cpu, s->info.count_bytes, (void **)&outputs[i]->counts));
  }
  return RYLE_OK;
}

static ryle_status run_session(session *s) {
  TRY(read_correlation(s->test->problem, &s->problem));
  s->problem.config.variant = "reference";
  TRY(ryle_correlator_create(s->test->cpu, &s->problem.config, &s->reference));
  s->info.size = sizeof s->info;
  TRY(ryle_correlator_describe(s->reference, &s->info));
  bool any_running = false;
  for (int i = 0; i < s->test->target_count; i++) {
    selftest_target *target = &s->test->targets[i];
    target_created(target, create_contender(s, target, &s->contenders[i]));
    any_running |= target_is_running(target);
  }
  if (!any_running) return RYLE_OK;
  TRY(alloc_host_arrays(s));
  double work = (double)(s->problem.config.channels * s->problem.visibilities) *
                    (double)(s->problem.config.times + WORK_PER_SUM) +
                (double)s->info.sample_bytes * WORK_PER_BYTE;
  for (int i = 0; i < COUNT_OF(trials) && (i < LEAST_TRIALS || i * work < MOST_WORK); i++)
    if (applies(s, &trials[i])) TRY(run_trial(s, &trials[i]));
  return RYLE_OK;
}

static void close_session(session *s) {
  for (int i = 0; i < s->test->target_count; i++) {
    contender *made = &s->contenders[i];
    test_buffer *buffers[] = {&made->samples, &made->flags, &made->visibilities, &made->counts};
    for (int k = 0; k < COUNT_OF(buffers); k++) buffer_free(&s->test->targets[i], buffers[k]);
    ryle_correlator_destroy(made->correlator);
  }
  void *arrays[] = {s->inputs.samples,        s->inputs.flags,   s->before.visibilities,
                    s->before.counts,         s->got.counts,     s->got.visibilities,
                    s->expected.visibilities, s->expected.counts};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(s->test->cpu, arrays[i]);
  ryle_correlator_destroy(s->reference);
}

static ryle_status run(selftest_case *test) {
  session s = {.test = test};
  ryle_status status = run_session(&s);
  close_session(&s);
  return status;
}

const selftest_block correlator_selftest = {"correlator", ryle_correlator_variant,
                                            &correlator_problems, run};
