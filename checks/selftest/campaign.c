#include "selftest/campaign.h"

#include "cases/random.h"
#include "core/error.h"
#include "core/integers.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 32 };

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

ryle_status run_campaign(const machine *found, campaign *work) {
  find_targets(found, work);
  if (work->target_count) run_on_all_cores(work);
  return work->status == RYLE_OK ? RYLE_OK : FAIL(work->status, "%s", work->error);
}
