#include "openblas.h"

#include "cases/random.h"
#include "core/error.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>

typedef struct {
  const blas_batch *batch;
  int calls_at_once;
} schedule;

static ryle_status run_once(void *context) {
  const schedule *plan = context;
#pragma omp parallel for num_threads(plan->calls_at_once) schedule(dynamic)
  for (int64_t i = 0; i < plan->batch->calls; i++) plan->batch->call(plan->batch->work, i);
  return RYLE_OK;
}

ryle_status time_blas_batch(bench_job *job, const blas_batch *batch, char description[static 128]) {
  ryle_device_info cpu = {.size = sizeof cpu};
  TRY(ryle_device_describe(job->device, &cpu));
  int threads = (int)cpu.compute_units;
  double seconds[2];
  for (int within = 0; within < 2; within++) {
    openblas_set_num_threads(within ? threads : 1);
    TRY(time_runs(job, run_once, &(schedule){batch, within ? 1 : threads}));
    TRY(batch->check(batch->work));
    seconds[within] = job->seconds;
  }
  job->seconds = fmin(seconds[0], seconds[1]);
  snprintf(description, 128, "OpenBLAS %s (%s), %d threads %s", batch->routine,
           openblas_get_corename(), threads,
           seconds[0] < seconds[1] ? "across channels" : "within each call");
  return RYLE_OK;
}

ryle_status make_blas_operand(ryle_device *cpu, int64_t count, uint64_t seed, float **values) {
  TRY(ryle_alloc(cpu, 8 * count, (void **)values));
  for (int64_t i = 0; i < 2 * count; i++) (*values)[i] = (float)(random_below(&seed, 255) - 127);
  return RYLE_OK;
}
