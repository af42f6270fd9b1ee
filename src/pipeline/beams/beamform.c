/* The beamforming job: front end -> beam stage -> the files of the beams and the incoherent sum. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/beams/sink.h"
#include "pipeline/beams/stage.h"
#include "pipeline/drain.h"

#include <math.h>

static const int64_t ENDLESS = INT64_C(1) << 60;

typedef struct {
  ryle_beamform_config config;
  front_end front;
  beam_stage stage;
  drain downloads;
  beam_sink beams, incoherent;
} beamforming;

typedef struct {
  int64_t spectra;
  double level;
} block_note;

static ryle_status write_block(void *context, const void *data, const void *slot_note) {
  beamforming *job = context;
  const block_note *note = slot_note;
  TRY(beam_sink_write(&job->beams, data, note->spectra, note->level));
  if (!job->config.incoherent_path) return RYLE_OK;
  const float *sums = (const float *)((const char *)data + job->stage.incoherent_offset);
  return beam_sink_write(&job->incoherent, sums, note->spectra, note->level);
}

static ryle_status take_block(void *context, const flow_block *block) {
  beamforming *job = context;
  lane on = job->front.on;
  drain_slot *slot;
  TRY(drain_reserve(&job->downloads, &slot));
  *(block_note *)slot->note = (block_note){block->times, job->stage.output.level};
  TRY(ryle_copy(on.device, on.stream, slot->data.device, block->samples, job->stage.bytes));
  return drain_send(&job->downloads, slot, job->stage.bytes);
}

static ryle_status integration_length(const beamforming *job, int64_t *length) {
  const ryle_beamform_config *config = &job->config;
  double rate = job->front.rate, seconds = config->integration_seconds;
  TRY(check_range("integration_spectra", config->integration_spectra, 0, ENDLESS));
  *length = max64(config->integration_spectra, 1);
  if (seconds != 0 && rate > 0) {
    if (config->integration_spectra)
      return FAIL(RYLE_INVALID, "give an integration in seconds or spectra, not both");
    if (!(seconds * rate >= 0.5))
      return FAIL(RYLE_INVALID, "an integration of %g s is shorter than one spectrum, of %g s",
                  seconds, 1 / rate);
    *length = (int64_t)fmin(fmax(round(seconds * rate), 1), (double)ENDLESS);
  }
  if (*length == 1 || config->detection != RYLE_VOLTAGES || config->incoherent_path) return RYLE_OK;
  return FAIL(RYLE_INVALID, "voltages cannot be integrated; ask for Stokes parameters");
}

static ryle_status create_sinks(beamforming *job) {
  const ryle_beamform_config *config = &job->config;
  const front_end *front = &job->front;
  const beam_stage *stage = &job->stage;
  const char *const *paths = config->paths ? config->paths : &front->job.path;
  TRY(check_given(config->paths ? "paths[0]" : "job.path", paths[0]));
  if (!config->paths && stage->aim.beams.count > 1 && !ryle_path_has_extension(paths[0], ".npy"))
    return FAIL(RYLE_INVALID, "several beams need a path each, or one that ends in .npy");
  beam_files_config sums = {.front = front,
                            .paths = &config->incoherent_path,
                            .beams = 1,
                            .components = config->detection == RYLE_STOKES_IQUV ? 4 : 1,
                            .integration = stage->request.integration,
                            .bits = config->bits,
                            .telescope =
                                config->telescope ? config->telescope : front->input.telescope};
  if (config->incoherent_path) TRY(beam_sink_create(&job->incoherent, sums, stage->sums));
  beam_files_config beams = sums;
  beams.aim = &stage->aim;
  beams.paths = paths;
  beams.beams = stage->aim.beams.count;
  if (config->detection != RYLE_VOLTAGES) return beam_sink_create(&job->beams, beams, stage->sums);
  beams.voltages = true;
  beams.components = front->output.shape.polarizations;
  beams.integration = 1;
  return beam_sink_create(&job->beams, beams, front->output.shape.times);
}

static ryle_status run(beamforming *job, const ryle_job *given, ryle_job_result *result) {
  const ryle_beamform_config *config = &job->config;
  front_end *front = &job->front;
  front_request wanted = {.channelizer = config->channelizer,
                          .spectra.variant = config->filter_variant,
                          .kurtosis_times = config->kurtosis_times,
                          .kurtosis_sigma = config->kurtosis_sigma};
  beam_request request = {.beams = config->beams,
                          .gains = config->gains,
                          .taper = config->taper,
                          .detection = config->detection,
                          .incoherent = config->incoherent_path,
                          .variant = config->beamformer_variant};
  TRY(front_open(front, given, &wanted));
  if (config->bits && config->bits != 8 && config->bits != 32)
    return FAIL(RYLE_INVALID, "bits is %" PRId64 "; it must be 8 or 32", config->bits);
  TRY(integration_length(job, &request.integration));
  TRY(beam_stage_plan(&job->stage, front, request, &wanted));
  TRY(front_build(front, &wanted));
  if (front->output.total_times)
    job->stage.request.integration = min64(request.integration, front->output.total_times);
  TRY(beam_stage_init(&job->stage));
  TRY(create_sinks(job));
  TRY(drain_init(&job->downloads, front->on, job->stage.bytes, sizeof(block_note), write_block,
                 job));
  job->stage.next = (consumer){take_block, job};
  return front_run(front, (consumer){beam_stage_take, &job->stage}, result);
}

static ryle_status finish(beamforming *job, ryle_job_result *result) {
  const beam_sink *beams = &job->beams;
  TRY(beam_sink_finish(&job->beams));
  TRY(beam_sink_finish(&job->incoherent));
  result->beamformer =
      (ryle_stage){device_facts(job->front.on.device).kind, job->stage.info.variant};
  result->type = job->front.output.format.type;
  result->integrations = beams->times;
  result->integration_spectra = beams->spectra / beams->times;
  if (job->front.excisor.flagger) TRY(excisor_failed_share(&job->front.excisor, &result->flagged));
  bool finite = true;
  for (int64_t beam = 0; beam < beams->files.config.beams; beam++) {
    double power = beams->energies[beam] / (double)beams->spectra / (double)result->channels;
    if (job->config.powers) job->config.powers[beam] = power;
    finite &= isfinite(power);
  }
  if (!finite)
    ryle_warn("some beams are not finite: the input holds NaNs, or values that overflow");
  return RYLE_OK;
}

ryle_status ryle_beamform(const ryle_job *job, const ryle_beamform_config *config,
                          ryle_job_result *result) {
  beamforming ours = {0};
  ryle_job_result outcome = {0};
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = drain_close(&ours.downloads, run(&ours, job, &outcome));
  if (status == RYLE_OK) status = finish(&ours, &outcome);
  status = beam_sink_close(&ours.incoherent, beam_sink_close(&ours.beams, status));
  beam_stage_free(&ours.stage);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
