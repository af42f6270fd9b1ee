/* ryle-baselines: times a case of `ryle bench` and a vendor's library in one run. */
#include "baseline.h"
#include "core/error.h"
#include "core/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const baseline *const baselines[] = {
    &cherk_baseline,
    &cgemm_baseline,
};

static void print_line(const baseline *rival, const char *who, double seconds, double work) {
  printf("%10.3f ms %#9.4g %s  %s\n", 1e3 * seconds, work / seconds, rival->block->unit, who);
}

static ryle_status compare(const baseline *rival, bench_job *job) {
  TRY(rival->block->run(job));
  if (job->wrong_values) return FAIL(RYLE_DEVICE_FAILED, "Ryle's output is wrong");
  char description[128];
  snprintf(description, sizeof description, "Ryle (%s)", job->chosen_variant);
  double ours = job->seconds;
  print_line(rival, description, ours, job->work);
  TRY(rival->run(job, description));
  print_line(rival, description, job->seconds, job->work);
  printf("ratio %.2f\n", job->seconds / ours);
  return RYLE_OK;
}

static ryle_status run_case(const baseline *rival, const char *changes, const char *variant) {
  const bench_case *base = rival->block->cases;
  while (strcmp(base->name, rival->case_name) != 0) base++;
  char *settings;
  if (asprintf(&settings, "%s%s", base->settings, changes) < 0) return OUT_OF_MEMORY();
  bench_job job = {.settings = settings, .variant = variant};
  ryle_status status = ryle_device_open(base->home == RYLE_CPU ? "cpu" : "cuda", &job.device);
  if (status == RYLE_OK) status = compare(rival, &job);
  ryle_device_close(job.device);
  free(settings);
  return status;
}

int main(int argc, char **argv) {
  for (int i = 0; i < COUNT_OF(baselines) && (argc == 2 || argc == 3); i++) {
    size_t letters = strlen(baselines[i]->case_name);
    if (strcspn(argv[1], ":") != letters || strncmp(argv[1], baselines[i]->case_name, letters) != 0)
      continue;
    ryle_status status = run_case(baselines[i], argv[1] + letters, argv[2]);
    if (status == RYLE_OK) return 0;
    fprintf(stderr, "ryle-baselines: %s\n", ryle_error());
    return status == RYLE_INVALID ? 2 : 1;
  }
  fprintf(stderr, "usage: ryle-baselines CASE[:SETTING=VALUE...] [VARIANT]\ncases:");
  for (int i = 0; i < COUNT_OF(baselines); i++) fprintf(stderr, " %s", baselines[i]->case_name);
  fprintf(stderr, "\n");
  return 2;
}
