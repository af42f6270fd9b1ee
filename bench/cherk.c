/* The correlator as OpenBLAS's cherk, one call a channel. It gets samples that are floats already
 * and in the order that suits it, and the quicker of two ways to use the threads. */
#include "baseline.h"
#include "cases/correlation.h"
#include "core/error.h"
#include "openblas.h"

#include <cblas.h>
#include <math.h>

typedef struct {
  int channels, inputs, times;
  float *samples;  /* [channel][input][time][part] */
  float *matrices; /* [channel][input][input][part] */
} cherk_work;

static void call(const void *context, int64_t channel) {
  const cherk_work *work = context;
  cblas_cherk(CblasRowMajor, CblasLower, CblasNoTrans, work->inputs, work->times, 1,
              work->samples + 2 * channel * work->inputs * work->times, work->times, 0,
              work->matrices + 2 * channel * work->inputs * work->inputs, work->inputs);
}

static ryle_status check_last_power(const void *context) {
  const cherk_work *work = context;
  int64_t series = (int64_t)work->channels * work->inputs;
  const float *last = work->samples + 2 * (series - 1) * work->times;
  double expected = 0, got = work->matrices[2 * (series * work->inputs - 1)];
  for (int64_t i = 0; i < 2L * work->times; i++) expected += (double)last[i] * last[i];
  if (fabs(got - expected) <= 1e-3 * expected) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "cherk gave a power of %g, not %g", got, expected);
}

static ryle_status measure(bench_job *job, cherk_work *work, char description[static 128]) {
  int64_t series = (int64_t)work->channels * work->inputs;
  TRY(make_blas_operand(job->device, series * work->times, 0, &work->samples));
  TRY(ryle_alloc(job->device, 8 * series * work->inputs, (void **)&work->matrices));
  blas_batch batch = {"cherk", work->channels, call, check_last_power, work};
  return time_blas_batch(job, &batch, description);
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
