#include "pipeline/beams/stage.h"

#include "core/integers.h"

#include <inttypes.h>
#include <math.h>

static const double MOST_OUTPUT_BYTES = 1 << 27, MOST_TIMES = 1 << 30;
static const double DIRECTION_SECONDS = 60; /* after which they are found anew, not turned */

static int64_t parameters(const beam_request *request) {
  return request->detection == RYLE_STOKES_IQUV ? 4 : 1;
}

static double output_bytes_per_spectrum(const beam_stage *stage) {
  const ryle_channelizer_config *config = &stage->front->config;
  const beam_request *request = &stage->request;
  ryle_shape shape = stage->front->input.shape;
  int64_t kept = config->kept ? config->kept : max64(config->channels - config->first_kept, 1);
  double each = request->detection == RYLE_VOLTAGES
                    ? 8 * (double)shape.polarizations
                    : 4 * (double)parameters(request) / (double)request->integration;
  return each * (double)stage->aim.beams.count * (double)(shape.channels * kept);
}

/* The beamformer takes one set of weights for a block, which limits its length. */
ryle_status beam_stage_plan(beam_stage *stage, front_end *front, beam_request request,
                            front_request *wanted) {
  request.integration = max64(request.integration, 1);
  *stage = (beam_stage){.request = request, .front = front, .info.size = sizeof stage->info};
  if (device_facts(front->job.device).kind == RYLE_OPENCL) {
    ryle_warn("the beamformer has no OpenCL kernels, so the CPU is used");
    wanted->on_cpu = true;
  }
  TRY(aim_init(&stage->aim, front, request.beams));
  double steady = stage->aim.moves ? stage->aim.seconds * front->rate : MOST_TIMES;
  double times =
      fmin(fmin(MOST_OUTPUT_BYTES / output_bytes_per_spectrum(stage), steady), MOST_TIMES);
  if (steady < (double)wanted->kurtosis_times)
    ryle_warn("the sky turns too far in the %" PRId64 " spectra of a kurtosis test; with %.0f, no "
              "signal is lost",
              wanted->kurtosis_times, ceil(steady));
  wanted->most_times = wanted->kurtosis_times ? wanted->kurtosis_times : (int64_t)fmax(times, 1);
  wanted->unpack = true; /* which makes missing samples zeros, and the sideband the upper one */
  wanted->spectra.type = RYLE_CF16;
  return RYLE_OK;
}

static ryle_status create_steering(beam_stage *stage) {
  const front_end *front = stage->front;
  const flow_format *input = &front->output;
  const ryle_antennas *antennas = front->config.antennas;
  ryle_steering_config config = {.size = sizeof config,
                                 .receivers = input->shape.receivers,
                                 .polarizations = input->shape.polarizations,
                                 .channels = input->shape.channels,
                                 .beams = stage->aim.beams.count,
                                 .positions = antennas->positions,
                                 .frequencies = front->frequencies,
                                 .latitude = antennas->site ? antennas->site->latitude : 0,
                                 .times = input->shape.times,
                                 .flag_times = input->flag_times,
                                 .flag_channels = input->flag_channels};
  ryle_steering_info info = {.size = sizeof info};
  TRY(ryle_steering_create(front->on.device, &config, &stage->steering));
  TRY(ryle_steering_describe(stage->steering, &info));
  TRY(ryle_alloc(front->on.device, info.weight_bytes, (void **)&stage->weights));
  TRY(ryle_alloc(front->on.device, info.incoherent_weight_bytes,
                 (void **)&stage->incoherent_weights));
  return ryle_steering_set_directions(stage->steering, front->on.stream, stage->aim.vectors);
}

static ryle_status create_beamformer(beam_stage *stage) {
  const beam_request *request = &stage->request;
  const flow_format *input = &stage->front->output;
  bool voltages = request->detection == RYLE_VOLTAGES;
  stage->output = (flow_format){.shape = input->shape,
                                .flag_times = 1,
                                .flag_channels = 1,
                                .total_times = input->total_times,
                                .level = input->level};
  stage->output.shape.receivers = stage->aim.beams.count;
  TRY(ryle_layout_parse("channel,receiver,pol,time", &stage->output.layout));
  if (request->layout) stage->output.layout = *request->layout;
  ryle_beamformer_config config = {.size = sizeof config,
                                   .type = input->format.type,
                                   .receivers = input->shape.receivers,
                                   .polarizations = input->shape.polarizations,
                                   .channels = input->shape.channels,
                                   .times = input->shape.times,
                                   .beams = stage->aim.beams.count,
                                   .layout = &input->layout,
                                   .detection = request->detection,
                                   .output_type = voltages ? request->type : RYLE_F32,
                                   .output_layout = voltages ? &stage->output.layout : NULL,
                                   .integration = stage->integration,
                                   .variant = request->variant};
  TRY(ryle_beamformer_create(stage->front->on.device, &config, &stage->beamformer));
  TRY(ryle_beamformer_describe(stage->beamformer, &stage->info));
  stage->output.format.type = stage->info.output_type;
  stage->output.sample_bytes = stage->info.output_bytes;
  return RYLE_OK;
}

ryle_status beam_stage_init(beam_stage *stage) {
  front_end *front = stage->front;
  int64_t times = front->output.shape.times, length = stage->request.integration;
  front_cut_blocks(front, length > times ? length : times / length * length);
  stage->integration = min64(length, times);
  stage->sums = divide_up(times, stage->integration);
  stage->epoch = front->input.start;
  TRY(calibration_init(&stage->calibration, &front->output, stage->request.gains));
  stage->calibration.first_channel = front_portion(front, ryle_team_rank(front->share->team)).first;
  stage->calibration.channels = front->all_channels;
  TRY(create_beamformer(stage));
  TRY(create_steering(stage));
  stage->incoherent_offset = round_up(stage->info.output_bytes, 128);
  stage->bytes =
      stage->incoherent_offset + (stage->request.incoherent ? stage->info.incoherent_bytes : 0);
  TRY(ryle_alloc(front->on.device, stage->bytes, (void **)&stage->beams));
  return ryle_fill(front->on.device, front->on.stream, stage->beams, 0, stage->bytes);
}

void beam_stage_free(beam_stage *stage) {
  ryle_beamformer_destroy(stage->beamformer);
  ryle_steering_destroy(stage->steering);
  void *arrays[] = {stage->weights, stage->incoherent_weights, stage->beams};
  for (int i = 0; stage->front && i < COUNT_OF(arrays); i++)
    ryle_free(stage->front->on.device, arrays[i]);
  calibration_free(&stage->calibration);
  aim_free(&stage->aim);
}

/* Fills in the arguments for the middle of the next `spectra`. */
static ryle_status track(beam_stage *stage, int64_t spectra, ryle_steering_args *args,
                         double centre[3]) {
  const front_end *front = stage->front;
  ryle_time middle = front_time_of(front, (double)stage->spectra + 0.5 * (double)(spectra - 1));
  if (front->config.phase_centre) {
    TRY(aim_vector(&stage->aim, *front->config.phase_centre, middle, centre));
    args->phase_centre = centre;
  }
  if (!stage->aim.beams.tracked) return RYLE_OK;
  args->seconds = ryle_time_difference(middle, stage->epoch);
  if (args->seconds < DIRECTION_SECONDS) return RYLE_OK;
  args->seconds = 0;
  stage->epoch = middle;
  TRY(aim_at(&stage->aim, middle));
  return ryle_steering_set_directions(stage->steering, front->on.stream, stage->aim.vectors);
}

/* Missing samples are zeros already, so only a kurtosis test's flags take inputs out. */
static ryle_status steer(beam_stage *stage, const flow_block *block) {
  const front_end *front = stage->front;
  ryle_stream stream = front->on.stream;
  bool flagged = front->excisor.flagger, new_gains = calibration_update(&stage->calibration);
  if (!flagged && !new_gains && stage->spectra + block->times <= stage->steered_until)
    return RYLE_OK;
  if (new_gains) {
    ryle_steering_gains gains = {
        .size = sizeof gains, .gains = stage->calibration.gains, .taper = stage->request.taper};
    TRY(ryle_steering_set_gains(stage->steering, stream, &gains));
    stage->output.level = calibration_level(&stage->calibration);
  }
  ryle_steering_args args = {.size = sizeof args,
                             .weights = stage->weights,
                             .incoherent_weights = stage->incoherent_weights,
                             .flags = flagged ? block->flags : NULL,
                             .times = block->times};
  double centre[3];
  stage->steered_until = INT64_MAX;
  if (stage->aim.moves) {
    int64_t spectra = flagged ? 0 : (int64_t)(stage->aim.seconds * front->rate);
    if (front->output.total_times)
      spectra = min64(spectra, front->output.total_times - stage->spectra);
    spectra = max64(spectra, block->times);
    stage->steered_until = stage->spectra + spectra;
    TRY(track(stage, spectra, &args, centre));
  }
  TRY(ryle_steering_run(stage->steering, stream, &args));
  return ryle_beamformer_set_weights(stage->beamformer, stream, stage->weights);
}

static ryle_status take_update(beam_stage *stage) {
  const front_end *front = stage->front;
  ryle_update update = front_update(front);
  if (update.gains) {
    stage->calibration.instrument = update.gains;
    stage->calibration.stale = true;
  }
  if (!update.beams) return RYLE_OK;
  if (update.beams->count != stage->aim.beams.count ||
      update.beams->tracked != stage->aim.beams.tracked)
    return FAIL(RYLE_INVALID,
                "new beams must be as many as the old ones, and tracked if those were");
  stage->aim.beams.angles = update.beams->angles;
  stage->steered_until = 0;
  TRY(aim_at(&stage->aim, stage->epoch));
  return ryle_steering_set_directions(stage->steering, front->on.stream, stage->aim.vectors);
}

ryle_status beam_stage_take(void *context, const flow_block *block) {
  beam_stage *stage = context;
  TRY(take_update(stage));
  TRY(steer(stage, block));
  ryle_beamformer_args args = {.size = sizeof args,
                               .samples = block->samples,
                               .output = stage->beams,
                               .times = block->times};
  if (stage->request.incoherent) {
    args.incoherent = (float *)(stage->beams + stage->incoherent_offset);
    args.incoherent_weights = stage->incoherent_weights;
  }
  TRY(ryle_beamformer_run(stage->beamformer, stage->front->on.stream, &args));
  stage->spectra += block->times;
  return hand_on(stage->next, &(flow_block){.samples = stage->beams, .times = block->times});
}
