/* The correlator as OpenBLAS's cherk, one call a channel. It gets samples that are floats already
 * and in the order that suits it, and the quicker of two ways to use the threads. */
#include "baseline.h"
#include "cases/correlation.h"
#include "cases/random.h"
#include "core/error.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>

typedef struct {
  int channels, inputs, times;
  int calls_at_once;
  float *samples;  /* [channel][input][time][part] */
  float *matrices; /* [channel][input][input][part] */
} cherk_work;

static ryle_status run_once(void *context) {
  const cherk_work *work = context;
#pragma omp parallel for num_threads(work->calls_at_once) schedule(dynamic)
  for (int64_t channel = 0; channel < work->channels; channel++)
    cblas_cherk(CblasRowMajor, CblasLower, CblasNoTrans, work->inputs, work->times, 1,
                work->samples + 2 * channel * work->inputs * work->times, work->times, 0,
                work->matrices + 2 * channel * work->inputs * work->inputs, work->inputs);
  return RYLE_OK;
}

static ryle_status check_last_power(const cherk_work *work) {
  int64_t series = (int64_t)work->channels * work->inputs;
  const float *last = work->samples + 2 * (series - 1) * work->times;
  double expected = 0, got = work->matrices[2 * (series * work->inputs - 1)];
  for (int64_t i = 0; i < 2L * work->times; i++) expected += (double)last[i] * last[i];
  if (fabs(got - expected) <= 1e-3 * expected) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "cherk gave a power of %g, not %g", got, expected);
}

static ryle_status measure(bench_job *job, cherk_work *work, char description[static 128]) {
  ryle_device_info cpu = {.size = sizeof cpu};
  TRY(ryle_device_describe(job->device, &cpu));
  int threads = (int)cpu.compute_units;
  int64_t series = (int64_t)work->channels * work->inputs;
  TRY(ryle_alloc(job->device, 8 * series * work->times, (void **)&work->samples));
  TRY(ryle_alloc(job->device, 8 * series * work->inputs, (void **)&work->matrices));
  uint64_t random = 0;
  for (int64_t i = 0; i < 2 * series * work->times; i++)
    work->samples[i] = (float)(random_below(&random, 255) - 127);

  double seconds[2];
  for (int within = 0; within < 2; within++) {
    openblas_set_num_threads(within ? threads : 1);
    work->calls_at_once = within ? 1 : threads;
    TRY(time_runs(job, run_once, work));
    TRY(check_last_power(work));
    seconds[within] = job->seconds;
  }
  job->seconds = fmin(seconds[0], seconds[1]);
  snprintf(description, 128, "OpenBLAS cherk (%s), %d threads %s", openblas_get_corename(), threads,
           seconds[0] < seconds[1] ? "across channels" : "within each call");
  return RYLE_OK;
}

static ryle_status run(bench_job *job, char description[static 128]) {
  correlation problem;
  TRY(read_correlation(job->settings, &problem));
  cherk_work work = {.channels = (int)problem.config.channels,
                     .inputs = (int)problem.inputs,
                     .times = (int)problem.config.times};
  ryle_status status = measure(job, &work, description);
  ryle_free(job->device, work.samples);
  ryle_free(job->device, work.matrices);
  return status;
}

const baseline cherk_baseline = {"cpu-corr-i8", &correlator_bench, run};
