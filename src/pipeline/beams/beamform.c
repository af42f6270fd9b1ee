/* The beamforming job: front end -> beam stage -> the files of the beams and the incoherent sum. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/beams/output.h"
#include "pipeline/beams/stage.h"
#include "pipeline/drain.h"

#include <math.h>

static const int64_t ENDLESS = INT64_C(1) << 60;

typedef struct {
  ryle_beamform_config config;
  front_end front;
  beam_stage stage;
  drain downloads;
  beam_output output;
} beamforming;

static ryle_status take_block(void *context, const flow_block *block) {
  beamforming *job = context;
  lane on = job->front.on;
  drain_slot *slot;
  TRY(drain_reserve(&job->downloads, &slot));
  beam_output_note(&job->output, block->times, slot->note);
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

static ryle_status run(beamforming *job, const ryle_job *given, ryle_job_result *result) {
  const ryle_beamform_config *config = &job->config;
  front_end *front = &job->front;
  front_request wanted = {.channelizer = config->channelizer,
                          .spectra.variant = config->filter_variant,
                          .kurtosis_times = config->kurtosis_times,
                          .kurtosis_sigma = config->kurtosis_sigma,
                          .in_team = true,
                          .rolls = true};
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
  if (front->job.roll_seconds > 0 && !config->kurtosis_times)
    wanted.most_times = min64(wanted.most_times, roll_start(front, 1).length);
  TRY(front_build(front, &wanted));
  if (front->output.total_times)
    job->stage.request.integration = min64(request.integration, front->output.total_times);
  TRY(beam_stage_init(&job->stage));
  TRY(beam_output_create(&job->output, config, &job->stage));
  TRY(drain_init(&job->downloads, front->on, job->stage.bytes, beam_output_note_bytes(&job->output),
                 beam_output_write, &job->output));
  job->stage.next = (consumer){take_block, job};
  return front_run(front, (consumer){beam_stage_take, &job->stage}, result);
}

static ryle_status find_flagged_share(const front_end *front, double *share) {
  ryle_team *team = front->share->team;
  TRY(excisor_failed_share(&front->excisor, share));
  if (!team) return RYLE_OK;
  double own = *share * (double)front->output.shape.channels, all[TEAM_MOST_RANKS];
  TRY(team_share(team, TOPIC_RESULTS, &own, sizeof own, all));
  *share = 0;
  for (int rank = 0; rank < ryle_team_size(team); rank++)
    *share += all[rank] / (double)front->all_channels;
  return RYLE_OK;
}

static ryle_status finish(beamforming *job, ryle_job_result *result) {
  const beam_sink *beams = &job->output.beams;
  result->beamformer =
      (ryle_stage){device_facts(job->front.on.device).kind, job->stage.info.variant};
  result->type = job->front.output.format.type;
  if (job->front.excisor.flagger) TRY(find_flagged_share(&job->front, &result->flagged));
  if (!front_writes(&job->front)) return RYLE_OK;
  TRY(beam_sink_finish(&job->output.beams));
  TRY(beam_sink_finish(&job->output.incoherent));
  result->integrations = beams->times;
  result->integration_spectra = beams->spectra / beams->times;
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
  ryle_status status = run(&ours, job, &outcome);
  status = drain_close(&ours.downloads, front_outcome(&ours.front, status));
  if (status == RYLE_OK) status = finish(&ours, &outcome);
  status = front_outcome(&ours.front, beam_output_close(&ours.output, status));
  beam_stage_free(&ours.stage);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
