/* One case of the beamformer's selftest: several calls on each target, against the reference. */
#include "selftest/beamformer.h"

#include "cases/random.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>

enum {
  WITH_NEW_WEIGHTS = 1,
  WITH_FEWER_TIMES = 2,
  WITH_BEAMS = 4,
  WITH_INCOHERENT = 8,
  WITH_INCOHERENT_WEIGHTS = 16,
};

typedef struct {
  const char *name;
  operand_pattern pattern;
  unsigned with;
} trial;

static const trial trials[] = {
    {"random data", OPERAND_RANDOM, WITH_NEW_WEIGHTS | WITH_BEAMS | WITH_INCOHERENT},
    {"the same weights again", OPERAND_RANDOM, WITH_FEWER_TIMES | WITH_BEAMS},
    {"the lowest value everywhere", OPERAND_LOWEST, WITH_NEW_WEIGHTS | WITH_BEAMS},
    {"a few extremes", OPERAND_SPARSE_EXTREMES,
     WITH_NEW_WEIGHTS | WITH_FEWER_TIMES | WITH_BEAMS | WITH_INCOHERENT | WITH_INCOHERENT_WEIGHTS},
    {"no beams", OPERAND_RANDOM, WITH_FEWER_TIMES | WITH_INCOHERENT | WITH_INCOHERENT_WEIGHTS},
};

typedef struct {
  ryle_beamformer *beamformer;
  test_buffer samples, weights, incoherent_weights, output, incoherent;
} contender;

typedef struct {
  selftest_case *test;
  beamforming problem;
  ryle_beamformer_info info; /* the reference's */
  int64_t output_bytes, inputs;
  ryle_beamformer *reference;
  contender contenders[SELFTEST_MOST_TARGETS];
  beam_answer answer;
  float *incoherent_weights;
  void *got;
  int64_t *clipped;
} session;

static ryle_beamformer_args choose_args(const session *s, const trial *call, const void *samples,
                                        void *output, float *incoherent, const float *weights) {
  return (ryle_beamformer_args){.size = sizeof(ryle_beamformer_args),
                                .samples = samples,
                                .output = call->with & WITH_BEAMS ? output : NULL,
                                .times = call->with & WITH_FEWER_TIMES ? s->answer.times : 0,
                                .incoherent = call->with & WITH_INCOHERENT ? incoherent : NULL,
                                .incoherent_weights =
                                    call->with & WITH_INCOHERENT_WEIGHTS ? weights : NULL};
}

static ryle_status try_target(session *s, const trial *call, const selftest_target *target,
                              const contender *on) {
  if (call->with & WITH_NEW_WEIGHTS) {
    TRY(buffer_set(target, &on->weights, s->answer.weights.codes));
    TRY(ryle_beamformer_set_weights(on->beamformer, target->stream, on->weights.memory));
    TRY(buffer_set(target, &on->weights, NULL)); /* the beamformer must have its own copy */
  }
  TRY(buffer_set(target, &on->samples, s->answer.samples.codes));
  TRY(buffer_set(target, &on->incoherent_weights, s->incoherent_weights));
  TRY(buffer_set(target, &on->output, NULL));
  TRY(buffer_set(target, &on->incoherent, NULL));
  ryle_beamformer_args args = choose_args(s, call, on->samples.memory, on->output.memory,
                                          on->incoherent.memory, on->incoherent_weights.memory);
  ryle_beamformer_counters counters = {.size = sizeof counters, .clipped = s->clipped};
  TRY(ryle_beamformer_run(on->beamformer, target->stream, &args));
  TRY(ryle_beamformer_read_counters(on->beamformer, target->stream, &counters));
  if (args.output) {
    TRY(output_get(target, &on->output, "output", s->got));
    TRY(compare_beams(&s->answer, s->got, s->output_bytes, s->clipped));
  }
  if (!args.incoherent) return RYLE_OK;
  TRY(output_get(target, &on->incoherent, "incoherent sum", s->got));
  return compare_incoherent(&s->answer, s->got, s->info.incoherent_bytes);
}

static ryle_status make_answer(session *s, const trial *call) {
  const beamforming *problem = &s->problem;
  beam_answer *answer = &s->answer;
  uint64_t *random = &s->test->random;
  answer->times = problem->config.times;
  if (call->with & WITH_FEWER_TIMES) answer->times = 1 + random_below(random, answer->times);
  TRY(make_operand(&problem->samples, call->pattern, answer->times, random, &answer->samples));
  if (call->with & WITH_NEW_WEIGHTS) {
    TRY(make_operand(&problem->weights, call->pattern, problem->config.beams, random,
                     &answer->weights));
    TRY(ryle_beamformer_set_weights(s->reference, NULL, answer->weights.codes));
  }
  for (int64_t i = 0; i < s->inputs; i++)
    s->incoherent_weights[i] = random_below(random, 8) ? random_between(random, -2, 2) : 0;
  if (call->with & WITH_BEAMS) bound_errors(answer);
  ryle_beamformer_args args = choose_args(s, call, answer->samples.codes, answer->output,
                                          answer->incoherent, s->incoherent_weights);
  return ryle_beamformer_run(s->reference, NULL, &args);
}

static ryle_status run_trial(session *s, const trial *call) {
  TRY(make_answer(s, call));
  for (int i = 0; i < s->test->target_count; i++) {
    selftest_target *target = &s->test->targets[i];
    if (target_is_running(target) && try_target(s, call, target, &s->contenders[i]) != RYLE_OK)
      target_fails(target, "%s (%" PRId64 " times): %s", call->name, s->answer.times, ryle_error());
  }
  return RYLE_OK;
}

static ryle_status create_contender(session *s, const selftest_target *target, contender *made) {
  ryle_beamformer_config config = s->problem.config;
  config.variant = target->variant;
  TRY(ryle_beamformer_create(target->device, &config, &made->beamformer));
  if (target->compile_only) return RYLE_OK;
  TRY(input_alloc(target, s->info.sample_bytes, &made->samples));
  TRY(input_alloc(target, s->info.weight_bytes, &made->weights));
  TRY(input_alloc(target, s->inputs * (int64_t)sizeof(float), &made->incoherent_weights));
  TRY(output_alloc(target, s->output_bytes, &made->output));
  return output_alloc(target, s->info.incoherent_bytes, &made->incoherent);
}

/* The reference writes narrow voltages as cf32, so that their rounding can be judged. */
static ryle_status create_reference(session *s) {
  ryle_beamformer_config config = s->problem.config;
  int narrowing = 1;
  if (isfinite(clip_level(config.output_type))) {
    narrowing = 32 / ryle_type_bits(config.output_type);
    config.output_type = RYLE_CF32;
  }
  config.variant = "reference";
  TRY(ryle_beamformer_create(s->test->cpu, &config, &s->reference));
  TRY(ryle_beamformer_describe(s->reference, &s->info));
  s->output_bytes = s->info.output_bytes / narrowing;
  s->inputs = config.channels * config.receivers * config.polarizations;
  return RYLE_OK;
}

static ryle_status alloc_host_arrays(session *s) {
  const ryle_beamformer_config *config = &s->problem.config;
  ryle_device *cpu = s->test->cpu;
  beam_answer *answer = &s->answer;
  int64_t input_bytes = s->inputs * (int64_t)sizeof(float);
  answer->samples.bytes = s->info.sample_bytes;
  answer->weights.bytes = s->info.weight_bytes;
  TRY(ryle_alloc(cpu, answer->samples.bytes, &answer->samples.codes));
  TRY(ryle_alloc(cpu, answer->weights.bytes, &answer->weights.codes));
  TRY(ryle_alloc(cpu, input_bytes * config->times, (void **)&answer->samples.magnitudes));
  TRY(ryle_alloc(cpu, input_bytes * config->beams, (void **)&answer->weights.magnitudes));
  TRY(ryle_alloc(cpu, input_bytes / config->receivers * config->beams * config->times,
                 (void **)&answer->errors));
  TRY(ryle_alloc(cpu, s->info.output_bytes, &answer->output));
  TRY(ryle_alloc(cpu, s->info.incoherent_bytes, (void **)&answer->incoherent));
  TRY(ryle_alloc(cpu, input_bytes, (void **)&s->incoherent_weights));
  TRY(ryle_alloc(cpu, config->beams * (int64_t)sizeof *s->clipped, (void **)&s->clipped));
  return ryle_alloc(cpu, max64(s->output_bytes, s->info.incoherent_bytes), &s->got);
}

static ryle_status run_session(session *s) {
  beamforming *problem = &s->problem;
  TRY(read_beamforming(s->test->problem, problem));
  choose_scale(problem, operand_amplitude(&problem->samples), operand_amplitude(&problem->weights));
  TRY(create_reference(s));
  bool any_running = false;
  for (int i = 0; i < s->test->target_count; i++) {
    selftest_target *target = &s->test->targets[i];
    target_created(target, create_contender(s, target, &s->contenders[i]));
    any_running |= target_is_running(target);
  }
  if (!any_running) return RYLE_OK;
  TRY(alloc_host_arrays(s));
  for (int i = 0; i < COUNT_OF(trials); i++) TRY(run_trial(s, &trials[i]));
  return RYLE_OK;
}

static void close_session(session *s) {
  for (int i = 0; i < s->test->target_count; i++) {
    contender *made = &s->contenders[i];
    test_buffer *buffers[] = {&made->samples, &made->weights, &made->incoherent_weights,
                              &made->output, &made->incoherent};
    for (int k = 0; k < COUNT_OF(buffers); k++) buffer_free(&s->test->targets[i], buffers[k]);
    ryle_beamformer_destroy(made->beamformer);
  }
  const beam_answer *answer = &s->answer;
  void *arrays[] = {answer->samples.codes,
                    answer->samples.magnitudes,
                    answer->weights.codes,
                    answer->weights.magnitudes,
                    answer->errors,
                    answer->output,
                    answer->incoherent,
                    s->incoherent_weights,
                    s->clipped,
                    s->got};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(s->test->cpu, arrays[i]);
  ryle_beamformer_destroy(s->reference);
}

static ryle_status run(selftest_case *test) {
  session s = {.test = test, .info.size = sizeof s.info, .answer.problem = &s.problem};
  ryle_status status = run_session(&s);
  close_session(&s);
  return status;
}

const selftest_block beamformer_selftest = {"beamformer", ryle_beamformer_variant,
                                            &beamformer_problems, run};
