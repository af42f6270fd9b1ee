/* ryle selftest: every variant on every device, against the reference. */
#include "selftest/campaign.h"

#include "core/integers.h"
#include "support/command.h"
#include "support/terminal.h"

#include <stdlib.h>
#include <string.h>

static const selftest_block *const blocks[] = {
    &correlator_selftest, &filter_selftest,   &flagger_selftest,     &beamformer_selftest,
    &steering_selftest,   &nudft_selftest,    &dedisperser_selftest, &folder_selftest,
    &delay_sum_selftest,  &doppler_selftest,  &echo_model_selftest,  &gather_selftest,
    &cleaner_selftest,    &searcher_selftest, &leveller_selftest,
};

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
  TRY(run_campaign(&run->found, &work));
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
    {"variant", "NAME", parse_text, MEMBER(selftest_settings, variant),
     "test only this variant; * matches any text"},
    {"seed", "N", parse_index, MEMBER(selftest_settings, seed),
     "for the data and the random problems", .usual = "0"},
    {"quick", NULL, NULL, MEMBER(selftest_settings, quick), "a few small problems only"},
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
                "ryle selftest correlator:type=ci4:receivers=65:channels=2:times=96",
    .most_arguments = ANY_NUMBER,
    .common = TAKES_DEVICES | TAKES_JSON,
    .groups = groups,
    .settings_bytes = sizeof(selftest_settings),
    .run = run_selftest,
};
