/* The job that feeds the lag search. */
#include "calibration/lag_search.h"
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/front.h"

typedef struct {
  ryle_job given;
  front_end front;
  lag_search *search;
} lags_job;

static ryle_status take_block(void *context, const flow_block *block) {
  lags_job *job = context;
  ryle_shape shape = job->front.output.shape;
  lag_search_take(job->search, block->samples, shape.polarizations * shape.channels * shape.times,
                  block->times);
  return RYLE_OK;
}

static bool go_on(void *context, int64_t done, int64_t total) {
  lags_job *job = context;
  int64_t needed = lag_search_length(job->search);
  if (total) needed = min64(needed, total);
  const ryle_job *given = &job->given;
  return (!given->progress || given->progress(given->context, min64(done, needed), needed)) &&
         !lag_search_is_over(job->search);
}

static ryle_status run(lags_job *job, const ryle_lags_config *config, ryle_lag *lags) {
  front_end *front = &job->front;
  front_request request = {
      .spectra = {.type = RYLE_CF32, .layout = &series_major, .scale = 1, .as_recorded = true},
      .unpack = true,
      .on_cpu = true};
  ryle_job ours = job->given;
  ours.size = sizeof ours;
  ours.progress = go_on;
  ours.context = job;
  TRY(front_open(front, &ours, &request));
  TRY(lag_search_create(config, front->input.shape, !is_complex(front->input.sample_format.type),
                        &job->search));
  TRY(front_build(front, &request));
  TRY(front_run(front, (consumer){take_block, job}, &(ryle_job_result){0}));
  lag_search_finish(job->search, lags);
  return RYLE_OK;
}

ryle_status ryle_find_lags(const ryle_job *job, const ryle_lags_config *config, ryle_lag *lags) {
  lags_job ours = {0};
  TRY(take_struct("job", job, &ours.given, sizeof ours.given));
  TRY(check_given("lags", lags));
  ryle_status status = run(&ours, config, lags);
  lag_search_destroy(ours.search);
  front_free(&ours.front);
  return status;
}
