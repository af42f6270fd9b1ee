/* The main job: front end -> integrator -> a sink of visibilities. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/merger.h"
#include "pipeline/roll.h"
#include "pipeline/visibility_sink.h"

#include <ryle/output.h>

#include <math.h>
#include <stdlib.h>

static const visibility_sink *const sinks[] = {&uvh5_sink, &npy_sink}; /* the last is the default */

static const double DEFAULT_SECONDS = 1;
static const int64_t ENDLESS = INT64_C(1) << 60;

typedef struct {
  ryle_correlate_config config;
  front_end front, whole;
  integrator integrator;
  merger ranks;
  const visibility_sink *format; /* NULL while no file is open */
  roll files;
  char names[2][PATH_MAX];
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

static ryle_status open_file(correlation *job) {
  sink_context *sink = &job->sink;
  TRY(roll_name(&job->files, job->front.job.path, job->names[0], &sink->path));
  TRY(roll_name(&job->files, job->config.counts_path, job->names[1], &sink->counts_path));
  int row = 0;
  while (row + 1 < COUNT_OF(sinks) && !ryle_path_has_extension(sink->path, sinks[row]->extension))
    row++;
  sink->state = calloc(1, sinks[row]->state_bytes);
  if (!sink->state) return OUT_OF_MEMORY();
  job->format = sinks[row];
  return job->format->create(sink);
}

static ryle_status close_file(correlation *job, ryle_status status) {
  if (!job->format) return status;
  status = job->format->close(&job->sink, status);
  free(job->sink.state);
  job->format = NULL;
  return status;
}

static ryle_status write_merged(correlation *job, const integration *own) {
  integration sums;
  TRY(merger_join(&job->ranks, &job->front, own, &sums));
  if (!front_writes(&job->front)) return RYLE_OK;
  if (!job->format) TRY(open_file(job));
  const float *gains = front_update(&job->front).gains;
  if (gains) visibilities_set_gains(&job->sink.view, gains);
  visibilities_show(&job->sink.view, &sums);
  TRY(job->format->write(&job->sink));
  return roll_advance(&job->files, sums.first + sums.spectra) ? close_file(job, RYLE_OK) : RYLE_OK;
}

static ryle_status write_integration(void *context, const integration *sums) {
  correlation *job = context;
  return team_abandon(job->front.share->team, write_merged(job, sums));
}

static ryle_status create_sink(correlation *job) {
  const ryle_correlate_config *config = &job->config;
  front_describe_whole(&job->front, &job->whole);
  job->sink = (sink_context){.front = &job->whole, .config = config};
  TRY(integration_length(job, &job->sink.length));
  job->files = roll_start(&job->front, job->sink.length);
  if (!front_writes(&job->front)) return RYLE_OK;
  TRY(visibilities_init(&job->sink.view, &job->whole.output, config->gains,
                        config->average ? config->average : 1));
  return open_file(job);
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
      .in_team = true,
      .rolls = true,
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
  result->correlator =
      (ryle_stage){device_facts(job->front.on.device).kind, job->integrator.info.variant};
  result->type = job->front.output.format.type;
  result->integrations = job->integrator.integrations;
  result->integration_spectra = min64(job->integrator.length, result->spectra);
  if (!front_writes(&job->front)) return;
  const visibilities *view = &job->sink.view;
  const double *frequencies = job->front.frequencies;
  int64_t last = result->channels - 1, spread = view->average - 1;
  result->first_frequency = (frequencies[0] + frequencies[spread]) / 2;
  result->last_frequency = (frequencies[last] + frequencies[last - spread]) / 2;
  result->channels = view->channels;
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
  ryle_status status = run(&ours, job, &outcome);
  status =
      close_file(&ours, integrator_close(&ours.integrator, front_outcome(&ours.front, status)));
  if (front_outcome(&ours.front, status) == RYLE_OK) report(&ours, &outcome);
  merger_free(&ours.ranks);
  visibilities_free(&ours.sink.view);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
