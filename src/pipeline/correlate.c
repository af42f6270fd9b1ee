/* The main job: front end -> integrator -> a sink of visibilities. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/visibility_sink.h"

#include <ryle/output.h>

#include <math.h>
#include <stdlib.h>

static const visibility_sink *const sinks[] = {&uvh5_sink, &npy_sink}; /* the last is the default */

static const double DEFAULT_SECONDS = 1;
static const int64_t ENDLESS = INT64_C(1) << 60;

typedef struct {
  ryle_correlate_config config;
  front_end front;
  integrator integrator;
  const visibility_sink *format;
  sink_context sink;
} correlation;

static ryle_status integration_length(const correlation *job, int64_t *length) {
  const ryle_correlate_config *config = &job->config;
  double rate = job->front.rate, seconds = config->integration_seconds;
  TRY(check_range("integration_spectra", config->integration_spectra, 0, ENDLESS));
  *length = config->integration_spectra;
  if (seconds != 0) {
    if (*length) return FAIL(RYLE_INVALID, "give an integration in seconds or spectra, not both");
    if (rate == 0) return FAIL(RYLE_INVALID, "an integration in seconds needs the input's rate");
    if (!(seconds * rate >= 0.5))
      return FAIL(RYLE_INVALID, "an integration of %g s is shorter than one spectrum, of %g s",
                  seconds, 1 / rate);
  }
  if (!*length) {
    double spectra = round((seconds != 0 ? seconds : DEFAULT_SECONDS) * rate);
    *length = rate > 0 ? (int64_t)fmin(fmax(spectra, 1), (double)ENDLESS) : ENDLESS;
  }
  if (job->front.output.total_times) *length = min64(*length, job->front.output.total_times);
  return RYLE_OK;
}

static ryle_status write_integration(void *context, const integration *sums) {
  correlation *job = context;
  visibilities_show(&job->sink.view, sums);
  return job->format->write(&job->sink);
}

static ryle_status create_sink(correlation *job) {
  const ryle_correlate_config *config = &job->config;
  job->sink = (sink_context){.front = &job->front, .config = config};
  TRY(integration_length(job, &job->sink.length));
  TRY(visibilities_init(&job->sink.view, &job->front.output, config->gains,
                        config->average ? config->average : 1));
  int row = 0;
  while (row + 1 < COUNT_OF(sinks) &&
         !ryle_path_has_extension(job->front.job.path, sinks[row]->extension))
    row++;
  job->sink.state = calloc(1, sinks[row]->state_bytes);
  if (!job->sink.state) return OUT_OF_MEMORY();
  job->format = sinks[row];
  return job->format->create(&job->sink);
}

static ryle_status run(correlation *job, const ryle_job *given, ryle_job_result *result) {
  const ryle_correlate_config *config = &job->config;
  front_end *front = &job->front;
  front_request request = {
      .channelizer = config->channelizer,
      .spectra = {.type = config->precision ? config->precision : RYLE_CF16,
                  .variant = config->filter_variant},
      .kurtosis_times = config->kurtosis_times,
      .kurtosis_sigma = config->kurtosis_sigma,
  };
  TRY(front_open(front, given, &request));
  TRY(check_given("job.path", front->job.path));
  TRY(front_build(front, &request));
  TRY(create_sink(job));
  TRY(integrator_init(&job->integrator, front->on, &front->output, job->sink.length,
                      config->correlator_variant, write_integration, job));
  return front_run(front, (consumer){integrator_take, &job->integrator}, result);
}

static void report(const correlation *job, ryle_job_result *result) {
  const visibilities *view = &job->sink.view;
  const double *frequencies = job->front.frequencies;
  int64_t last = result->channels - 1, spread = view->average - 1;
  result->first_frequency = (frequencies[0] + frequencies[spread]) / 2;
  result->last_frequency = (frequencies[last] + frequencies[last - spread]) / 2;
  result->channels = view->channels;
  result->correlator =
      (ryle_stage){device_facts(job->front.on.device).kind, job->integrator.info.variant};
  result->type = job->front.output.format.type;
  result->integrations = job->integrator.integrations;
  result->integration_spectra = min64(job->integrator.length, result->spectra);
  result->flagged = 1 - view->total.valid / view->total.offered;
  if (view->total.not_finite)
    ryle_warn("%" PRId64 " visibilities are not finite: the input holds NaNs, or values whose "
              "products overflow",
              view->total.not_finite);
}

ryle_status ryle_correlate(const ryle_job *job, const ryle_correlate_config *config,
                           ryle_job_result *result) {
  correlation ours = {0};
  ryle_job_result outcome = {0};
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = integrator_close(&ours.integrator, run(&ours, job, &outcome));
  if (ours.format) status = ours.format->close(&ours.sink, status);
  if (status == RYLE_OK) report(&ours, &outcome);
  free(ours.sink.state);
  visibilities_free(&ours.sink.view);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
