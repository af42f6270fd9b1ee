/* ryle selftest: every variant on every device, against the reference. */
#include "selftest/selftest.h"

#include "cases/random.h"
#include "core/integers.h"
#include "machine.h"
#include "terminal.h"
#include "values.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const selftest_block *const blocks[] = {
    &correlator_selftest, &filter_selftest, &flagger_selftest,     &beamformer_selftest,
    &steering_selftest,   &nudft_selftest,  &dedisperser_selftest, &folder_selftest,
    &echo_model_selftest, &gather_selftest,
};

enum { MOST_THREADS = 32 };

typedef struct {
  const char *variant;
  int64_t seed;
  bool quick;
} selftest_settings;

/* The cases of one block, which threads take one by one. */
typedef struct {
  const selftest_block *block;
  const selftest_settings *settings;
  const char *only_problem; /* the user's, instead of the block's */
  ryle_device *cpu;
  int target_count;
  selftest_target targets[SELFTEST_MOST_TARGETS];
  atomic_int next_case;

  pthread_mutex_t lock; /* for the rest */
  int outcomes[SELFTEST_MOST_TARGETS][TARGET_OUTCOMES];
  ryle_status status;
  char error[1024];
} campaign;

static void record(campaign *work, const selftest_case *test, ryle_status status) {
  pthread_mutex_lock(&work->lock);
  if (status != RYLE_OK && work->status == RYLE_OK) {
    work->status = status;
    snprintf(work->error, sizeof work->error, "%s:%s: %s", work->block->name, test->problem,
             ryle_error());
  }
  for (int i = 0; i < work->target_count; i++) {
    const selftest_target *target = &test->targets[i];
    work->outcomes[i][target->outcome]++;
    if (target->outcome == TARGET_FAILED)
      fprintf(stderr, "FAILED %s:%s --device %s --variant %s --seed %" PRId64 ": %s\n",
              work->block->name, test->problem, target->device_name, target->variant,
              work->settings->seed, target->failure);
  }
  pthread_mutex_unlock(&work->lock);
}

static uint64_t mix(uint64_t state, uint64_t value) {
  state = random_bits(&state) ^ value;
  return random_bits(&state);
}

static bool take_problem(campaign *work, char problem[SELFTEST_PROBLEM_BYTES]) {
  int index = atomic_fetch_add(&work->next_case, 1);
  selftest_problems own = {&work->only_problem, &work->only_problem, 1, 1, NULL};
  const selftest_problems *all = work->only_problem ? &own : work->block->problems;
  bool quick = work->settings->quick;
  int listed = quick ? all->quick_count : all->thorough_count;
  if (index < listed) {
    snprintf(problem, SELFTEST_PROBLEM_BYTES, "%s", (quick ? all->quick : all->thorough)[index]);
    return true;
  }
  uint64_t random = mix((uint64_t)work->settings->seed, (uint64_t)index);
  return all->make && all->make(index - listed, quick, &random, problem);
}

/* The data depend on the seed and the problem alone, so that a failure's line repeats it. */
static ryle_status run_case(const campaign *work, selftest_case *test) {
  test->random = (uint64_t)work->settings->seed;
  for (const char *c = test->problem; *c; c++) test->random = mix(test->random, (uint8_t)*c);
  for (int i = 0; i < work->target_count; i++) {
    selftest_target *target = &test->targets[i];
    if (!target->compile_only && ryle_stream_create(target->device, &target->stream) != RYLE_OK)
      target_fails(target, "%s", ryle_error());
  }
  ryle_status status = work->block->run(test);
  for (int i = 0; i < work->target_count; i++)
    if (test->targets[i].stream)
      ryle_stream_destroy(test->targets[i].device, test->targets[i].stream);
  return status;
}

static void *run_cases(void *context) {
  campaign *work = context;
  char problem[SELFTEST_PROBLEM_BYTES];
  while (take_problem(work, problem)) {
    selftest_target targets[SELFTEST_MOST_TARGETS];
    memcpy(targets, work->targets, sizeof targets);
    selftest_case test = {.problem = problem,
                          .cpu = work->cpu,
                          .targets = targets,
                          .target_count = work->target_count};
    record(work, &test, run_case(work, &test));
  }
  return NULL;
}

static void run_on_all_cores(campaign *work) {
  ryle_device_info cpu = {.size = sizeof cpu};
  ryle_device_describe(work->cpu, &cpu);
  pthread_t threads[MOST_THREADS];
  int started = 0;
  while (started + 1 < min64(cpu.compute_units, MOST_THREADS) &&
         pthread_create(&threads[started], NULL, run_cases, work) == 0)
    started++;
  run_cases(work);
  while (started) pthread_join(threads[--started], NULL);
}

static void find_targets(const machine *found, campaign *work) {
  const char *pattern = work->settings->variant ? work->settings->variant : "*";
  ryle_variant_info variant = {.size = sizeof variant};
  for (int d = 0; d < found->count; d++)
    for (int i = 0; work->block->variant(found->devices[d], i, &variant); i++)
      if (!variant.lacks && strcmp(variant.name, "reference") != 0 &&
          fnmatch(pattern, variant.name, 0) == 0 && work->target_count < SELFTEST_MOST_TARGETS)
        work->targets[work->target_count++] =
            (selftest_target){.device = found->devices[d],
                              .device_name = found->infos[d].name,
                              .variant = variant.name,
                              .compile_only = strstr(found->infos[d].name, ":sm_")};
}

typedef struct {
  const invocation *call;
  const selftest_settings *settings;
  machine found;
  ryle_device *cpu;
  json_t *rows;
  int failures; /* variants */
} selftest_run;

static void report(const campaign *work, selftest_run *run) {
  bool any_accepted = false;
  for (int i = 0; i < work->target_count; i++)
    any_accepted |= work->outcomes[i][TARGET_DECLINED] == 0;
  for (int i = 0; i < work->target_count; i++) {
    const selftest_target *target = &work->targets[i];
    int passed = work->outcomes[i][TARGET_PASSED], failed = work->outcomes[i][TARGET_FAILED];
    int declined = work->outcomes[i][TARGET_DECLINED];
    bool ok = !failed && (passed || (work->only_problem && any_accepted));
    run->failures += !ok;
    json_array_append_new(run->rows,
                          json_pack("{ss ss ss si si si sb sb}", "block", work->block->name,
                                    "device", target->device_name, "variant", target->variant,
                                    "passed", passed, "declined", declined, "failed", failed,
                                    "compile_only", target->compile_only, "ok", ok));
    if (!run->call->json)
      printf("%-6s %-10s %-11s %-20s %3d %s, %d declined, %d failed\n", ok ? "ok" : "FAILED",
             work->block->name, target->device_name, target->variant, passed,
             target->compile_only ? "compiled" : "passed", declined, failed);
  }
  fflush(stdout);
}

static ryle_status test_block(const selftest_block *block, const char *problem, selftest_run *run) {
  campaign work = {.block = block,
                   .settings = run->settings,
                   .only_problem = problem,
                   .cpu = run->cpu,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
  find_targets(&run->found, &work);
  if (!work.target_count) return RYLE_OK;
  run_on_all_cores(&work);
  if (work.status != RYLE_OK) return FAIL(work.status, "%s", work.error);
  report(&work, run);
  return RYLE_OK;
}

/* An argument is BLOCK or BLOCK:PROBLEM. */
static ryle_status parse_argument(const char *text, int *block, const char **problem) {
  const char *names[COUNT_OF(blocks) + 1] = {0};
  for (int i = 0; i < COUNT_OF(blocks); i++) names[i] = blocks[i]->name;
  int letters = (int)strcspn(text, ":");
  char name[64];
  snprintf(name, sizeof name, "%.*s", letters, text);
  *problem = text[letters] ? text + letters + 1 : NULL;
  if (*problem && strlen(*problem) >= SELFTEST_PROBLEM_BYTES)
    return FAIL(RYLE_INVALID, "a problem has at most %d characters", SELFTEST_PROBLEM_BYTES - 1);
  return parse_choice(name, names, block);
}

static ryle_status test_blocks(selftest_run *run) {
  const invocation *call = run->call;
  int block;
  const char *problem = NULL;
  for (int i = 0; i < call->argument_count; i++)
    TRY(parse_argument(call->arguments[i], &block, &problem));
  TRY(ryle_device_open("cpu", &run->cpu));
  TRY(machine_open(call->device, &run->found));
  for (int i = 0; i < (call->argument_count ? call->argument_count : COUNT_OF(blocks)); i++) {
    block = i;
    if (call->argument_count) TRY(parse_argument(call->arguments[i], &block, &problem));
    TRY(test_block(blocks[block], problem, run));
  }
  if (!json_array_size(run->rows))
    return FAIL(RYLE_INVALID, "there is no such variant to test here; `ryle devices` lists them");
  if (call->json) TRY(print_json(json_incref(run->rows)));
  if (run->failures)
    return FAIL(RYLE_DEVICE_FAILED, "%d of %zu variants failed, or ran no case", run->failures,
                json_array_size(run->rows));
  if (run->found.unusable) return FAIL(RYLE_DEVICE_FAILED, "an unusable device was not tested");
  return RYLE_OK;
}

static ryle_status run_selftest(const invocation *call, void *settings) {
  selftest_run run = {.call = call, .settings = settings, .rows = json_array()};
  ryle_status status = run.rows ? test_blocks(&run) : OUT_OF_MEMORY();
  json_decref(run.rows);
  machine_close(&run.found);
  ryle_device_close(run.cpu);
  return status;
}

static const option options[] = {
    {"variant", "NAME", parse_text, offsetof(selftest_settings, variant),
     "test only this variant; * matches any text"},
    {"seed", "N", parse_index, offsetof(selftest_settings, seed),
     "for the data and the random problems (default 0)"},
    {"quick", NULL, NULL, offsetof(selftest_settings, quick), "a few small problems only"},
    {0},
};

static const option_group groups[] = {{"Options", options, 0}, {0}};

const command selftest_command = {
    .name = "selftest",
    .summary = "Check every variant on this machine against the reference",
    .arguments = "[BLOCK[:PROBLEM]...]",
    .description = "By default it tests all blocks on all devices. A failure prints the arguments "
                   "that repeat it. With --device cuda:sm_80 and the like, which need no GPU, it "
                   "only compiles the kernels.",
    .examples = "ryle selftest\n"
                "ryle selftest correlator --device cuda --quick\n"
                "ryle selftest correlator:type=ci4:receivers=352:channels=4:times=480",
    .most_arguments = ANY_NUMBER,
    .common = TAKES_DEVICE | TAKES_JSON,
    .groups = groups,
    .settings_bytes = sizeof(selftest_settings),
    .run = run_selftest,
};
