/* The folding job: coherent or incoherent source -> folder -> archives and pictures. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/drain.h"
#include "pipeline/pulsar/coherent.h"
#include "pipeline/pulsar/fold_sink.h"
#include "pipeline/pulsar/incoherent.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_BINS = 1024, MOST_BINS = 1 << 20, PICTURE_PIECES = 64 };

typedef struct {
  ryle_job job;
  ryle_fold_config config;
  coherent_source voltages;
  incoherent_source sigproc;
  const series_format *format; /* of the one in use */
  spin_model spin;
  double *delays;
  ryle_folder_config folding;
  ryle_folder *folder;
  ryle_folder_info info;
  int64_t samples;
  drain downloads; /* a slot has the sums, and then the counts */
  fold_sink sink;
} folding_job;

static ryle_status write_pieces(void *context, const void *data, const void *note) {
  folding_job *job = context;
  return fold_sink_write(&job->sink, data,
                         (const int64_t *)((const char *)data + job->info.sum_bytes), note);
}

static ryle_status reserve(folding_job *job, drain_slot **slot, ryle_folder_args *args) {
  TRY(drain_reserve(&job->downloads, slot));
  args->sums = (*slot)->data.device;
  args->counts = (int64_t *)((char *)args->sums + job->info.sum_bytes);
  return RYLE_OK;
}

static ryle_status send_pieces(folding_job *job, drain_slot *slot, int64_t pieces, bool last) {
  *(fold_note *)slot->note = (fold_note){pieces, job->samples, job->format->level, last};
  return drain_send(&job->downloads, slot, job->info.sum_bytes + job->info.count_bytes);
}

static ryle_status take_block(void *context, const flow_block *block) {
  folding_job *job = context;
  job->samples += block->times;
  TRY(spin_schedule(&job->spin, job->folder, job->format->on.stream, job->samples));
  ryle_folder_args args = {
      .size = sizeof args, .samples = block->samples, .times = block->times, .flags = block->flags};
  int64_t pieces = ryle_folder_output_count(job->folder, block->times);
  drain_slot *slot = NULL;
  if (pieces) TRY(reserve(job, &slot, &args));
  TRY(ryle_folder_run(job->folder, job->format->on.stream, &args));
  return slot ? send_pieces(job, slot, pieces, false) : RYLE_OK;
}

static ryle_status flush(folding_job *job) {
  ryle_folder_args args = {.size = sizeof args};
  drain_slot *slot;
  int64_t pieces;
  TRY(reserve(job, &slot, &args));
  TRY(ryle_folder_flush(job->folder, job->format->on.stream, &args, &pieces));
  return send_pieces(job, slot, pieces, true);
}

static ryle_status find_delays(folding_job *job) {
  const series_format *format = job->format;
  if (format->aligned || format->dms[0] == 0) return RYLE_OK;
  job->folding.delays = job->delays = calloc((size_t)format->channels, sizeof *job->delays);
  if (!job->delays) return OUT_OF_MEMORY();
  for (int64_t k = 0; k < format->channels; k++)
    job->delays[k] = delay_after_highest(format, format->frequencies[k]);
  return RYLE_OK;
}

static ryle_status choose_bins(folding_job *job, double period_samples) {
  int64_t bins = job->config.bins;
  TRY(check_range("bins", bins, 0, MOST_BINS));
  if (period_samples < 2)
    return FAIL(RYLE_INVALID, "the period, %g s, is shorter than two samples of %g s",
                job->spin.period, job->format->sample_seconds);
  if ((double)bins > period_samples * (1 + 1e-9))
    ryle_warn("a period has %.4g samples, so %" PRId64 " bins show no more than %.0f would",
              period_samples, bins, floor(period_samples));
  for (int64_t tried = USUAL_BINS; !bins; tried /= 2)
    if ((double)tried <= period_samples) bins = tried;
  job->folding.bins = bins;
  return RYLE_OK;
}

/* If the whole input is to be one sub-integration, it is folded in pieces for the picture. */
static ryle_status choose_pieces(folding_job *job, double period_samples) {
  const ryle_fold_config *config = &job->config;
  const series_format *format = job->format;
  double samples = round(config->subintegration_seconds / format->sample_seconds);
  job->folding.subintegration_turns = config->subintegration_turns;
  if (config->subintegration_seconds != 0 && !(samples >= period_samples - 1))
    return FAIL(RYLE_INVALID, "a sub-integration of %g s is shorter than the period, %g s",
                config->subintegration_seconds, job->spin.period);
  if (config->subintegration_seconds == 0 && !config->subintegration_turns) {
    double wanted = format->total_times ? (double)format->total_times / PICTURE_PIECES
                                        : 1 / format->sample_seconds;
    samples = ceil(ceil(wanted / period_samples) * period_samples);
  }
  job->folding.subintegration_times = (int64_t)fmin(samples, 0x1p60);
  return RYLE_OK;
}

static ryle_status create_folder(folding_job *job) {
  const series_format *format = job->format;
  if (format->dm_count != 1) return FAIL(RYLE_INVALID, "folding takes one DM");
  if (format->detection == RYLE_VOLTAGES)
    return FAIL(RYLE_INVALID, "voltages cannot be folded; ask for Stokes parameters");
  TRY(spin_init(&job->spin, format, job->config.period, job->config.polyco));
  job->folding = (ryle_folder_config){.size = sizeof job->folding,
                                      .receivers = format->receivers,
                                      .products = format->products,
                                      .channels = format->channels,
                                      .times = format->times,
                                      .sample_seconds = format->sample_seconds,
                                      .period = job->spin.period};
  TRY(choose_bins(job, job->spin.period / format->sample_seconds));
  TRY(choose_pieces(job, job->spin.period / format->sample_seconds));
  TRY(find_delays(job));
  TRY(ryle_folder_create(format->on.device, &job->folding, &job->folder));
  return ryle_folder_describe(job->folder, &job->info);
}

static ryle_status run(folding_job *job, ryle_pulsar_result *result) {
  const ryle_fold_config *config = &job->config;
  job->format = config->sigproc ? &job->sigproc.output : &job->voltages.output;
  TRY(config->sigproc
          ? incoherent_open(&job->sigproc, &job->job, config->dedispersion, config->sigproc)
          : coherent_open(&job->voltages, &job->job, config->dedispersion, false));
  if (config->sigproc && config->polyco &&
      job->sigproc.reader.header.barycentric != !strcmp(config->polyco->site, "@"))
    ryle_warn("of the input and the polyco, only one is for the barycentre");
  TRY(create_folder(job));
  TRY(fold_sink_create(&job->sink, &job->job, config, &job->folding, &job->spin));
  TRY(drain_init(&job->downloads, job->format->on, job->info.sum_bytes + job->info.count_bytes,
                 sizeof(fold_note), write_pieces, job));
  consumer next = {take_block, job};
  TRY(config->sigproc ? incoherent_run(&job->sigproc, next, result)
                      : coherent_run(&job->voltages, next, result));
  result->folder = (ryle_stage){device_facts(job->format->on.device).kind, job->info.variant};
  result->dm = job->format->dms[0];
  result->period = job->spin.period;
  result->bins = job->folding.bins;
  return flush(job);
}

ryle_status ryle_fold(const ryle_job *job, const ryle_fold_config *config,
                      ryle_pulsar_result *result) {
  folding_job ours = {.info.size = sizeof ours.info};
  ryle_pulsar_result outcome = {0};
  TRY(take_struct("job", job, &ours.job, sizeof ours.job));
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = drain_close(&ours.downloads, run(&ours, &outcome));
  if (status == RYLE_OK) status = fold_sink_finish(&ours.sink, &outcome);
  status = fold_sink_close(&ours.sink, status);
  ryle_folder_destroy(ours.folder);
  free(ours.delays);
  incoherent_free(&ours.sigproc);
  coherent_free(&ours.voltages);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
