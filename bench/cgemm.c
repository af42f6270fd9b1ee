/* The beamformer as OpenBLAS's cgemm, one call a channel and polarisation. It gets operands that
 * are floats already, and the quicker of two ways to use the threads. */
#include "baseline.h"
#include "cases/beamforming.h"
#include "core/error.h"
#include "openblas.h"

#include <cblas.h>
#include <math.h>

typedef struct {
  int64_t batch;
  int beams, times, receivers;
  float *weights;  /* [batch][beam][receiver][part] */
  float *samples;  /* [batch][time][receiver][part] */
  float *voltages; /* [batch][beam][time][part] */
} cgemm_work;

static void call(const void *context, int64_t i) {
  const cgemm_work *work = context;
  const float one[2] = {1, 0}, zero[2] = {0, 0};
  cblas_cgemm(CblasRowMajor, CblasNoTrans, CblasTrans, work->beams, work->times, work->receivers,
              one, work->weights + 2 * i * work->beams * work->receivers, work->receivers,
              work->samples + 2 * i * work->times * work->receivers, work->receivers, zero,
              work->voltages + 2 * i * work->beams * work->times, work->times);
}

static ryle_status check_last_voltage(const void *context) {
  const cgemm_work *work = context;
  const float *w = work->weights + 2 * (work->batch * work->beams - 1) * work->receivers;
  const float *x = work->samples + 2 * (work->batch * work->times - 1) * work->receivers;
  double expected = 0, got = work->voltages[2 * (work->batch * work->beams * work->times - 1)];
  for (int64_t i = 0; i < 2L * work->receivers; i += 2)
    expected += (double)w[i] * x[i] - (double)w[i + 1] * x[i + 1];
  if (fabs(got - expected) <= work->receivers) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "cgemm gave a real part of %g, not %g", got, expected);
}

static ryle_status measure(bench_job *job, cgemm_work *work, char description[static 128]) {
  TRY(make_blas_operand(job->device, work->batch * work->beams * work->receivers, 0,
                        &work->weights));
  TRY(make_blas_operand(job->device, work->batch * work->times * work->receivers, 1,
                        &work->samples));
  TRY(ryle_alloc(job->device, 8 * work->batch * work->beams * work->times,
                 (void **)&work->voltages));
  blas_batch batch = {"cgemm", work->batch, call, check_last_voltage, work};
  return time_blas_batch(job, &batch, description);
}

static ryle_status run(bench_job *job, char description[static 128]) {
  beamforming problem;
  TRY(read_beamforming(job->settings, &problem));
  cgemm_work work = {.batch = problem.config.channels * problem.config.polarizations,
                     .beams = (int)problem.config.beams,
                     .times = (int)problem.config.times,
                     .receivers = (int)problem.config.receivers};
  ryle_status status = measure(job, &work, description);
  ryle_free(job->device, work.weights);
  ryle_free(job->device, work.samples);
  ryle_free(job->device, work.voltages);
  return status;
}

const baseline cgemm_baseline = {"cpu-beam-i8", &beamformer_bench, run};
