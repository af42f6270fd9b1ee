#include "pipeline/pulsar/coherent.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

/* Segments that lie within one block skip the history, so a block should hold several. */
static const double BLOCK_SAMPLES = 1 << 23, BLOCK_SEGMENTS = 4, MOST_BLOCK_BYTES = 1 << 28;

/* Of `rate` samples a second, of this type, in each input channel. */
static ryle_status plan_work(const coherent_source *source, ryle_type type, double rate,
                             ryle_dedisperser_config *work) {
  const ryle_dedispersion_config *config = &source->config;
  *work = (ryle_dedisperser_config){.size = sizeof *work,
                                    .type = type,
                                    .rate = rate,
                                    .dm = config->dm,
                                    .dms = config->dms,
                                    .dm_count = config->dm_count,
                                    .channels = config->channels,
                                    .align = source->output.aligned,
                                    .fft_length = config->fft_length,
                                    .overlap = config->overlap,
                                    .precision = config->precision,
                                    .detection = config->detection,
                                    .integration = config->integration_spectra,
                                    .variant = config->variant};
  if (config->integration_seconds == 0) return RYLE_OK;
  if (config->integration_spectra)
    return FAIL(RYLE_INVALID, "give an integration in seconds or spectra, not both");
  double seconds = (is_complex(type) ? 1 : 2) * (double)max64(config->channels, 1) / rate;
  if (!(config->integration_seconds >= seconds / 2))
    return FAIL(RYLE_INVALID, "an integration of %g s is shorter than one sample, of %g s",
                config->integration_seconds, seconds);
  work->integration = (int64_t)fmin(round(config->integration_seconds / seconds), 0x1p60);
  return RYLE_OK;
}

static void set_shape(ryle_dedisperser_config *work, ryle_shape shape) {
  work->receivers = shape.receivers;
  work->polarizations = shape.polarizations;
  work->input_channels = shape.channels;
  work->times = shape.times;
}

/* For samples that reach the dedisperser as they are. */
static ryle_status choose_block(coherent_source *source) {
  const ryle_reader_info *input = &source->front.input;
  ryle_dedisperser_config work;
  ryle_dedisperser_info sizes = {.size = sizeof sizes};
  TRY(plan_work(source, input->sample_format.type, input->rate, &work));
  set_shape(&work, input->shape);
  work.times = work.output_times = 1;
  work.frequency = input->frequency;
  work.channel_spacing = input->channel_spacing;
  TRY(ryle_dedisperser_sizes(&work, &sizes));
  double bytes = fmax(input->bytes_per_time, (double)sizes.output_bytes / (double)sizes.step);
  double times = fmax(BLOCK_SAMPLES / (double)(input_count(input->shape) * input->shape.channels),
                      BLOCK_SEGMENTS * (double)sizes.fft_length);
  source->front.job.block_times =
      round_up((int64_t)ceil(fmin(times, MOST_BLOCK_BYTES / bytes)), 128);
  return RYLE_OK;
}

static ryle_status build_front(coherent_source *source, const ryle_job *job) {
  const ryle_dedispersion_config *config = &source->config;
  front_end *front = &source->front;
  front_request wanted = {.channelizer = config->channelizer, .rolls = true};
  TRY(front_open(front, job, &wanted));
  if (front->input.unknown & RYLE_FACT_RATE)
    return FAIL(RYLE_INVALID, "dedispersion needs the input's rate");
  bool filters = config->beams || front->config.remove_dc || has_delays(&front->config);
  if (filters && !front->config.channels && !is_complex(front->input.sample_format.type))
    return FAIL(RYLE_INVALID, "beams, delays and DC need complex samples, which --filter-channels "
                              "makes of real ones");
  if (config->beams) {
    beam_request request = {.beams = config->beams, .gains = config->gains, .taper = config->taper};
    TRY(beam_stage_plan(&source->beams, front, request, &wanted));
  } else {
    wanted.spectra = (spectra_request){.type = RYLE_CF32, .layout = &series_major, .scale = 1};
    wanted.on_cpu = device_facts(front->job.device).kind == RYLE_OPENCL;
    if (wanted.on_cpu) ryle_warn("the dedisperser has no OpenCL kernels, so the CPU is used");
  }
  if (!filters && !front->config.channels && !front->job.block_times) TRY(choose_block(source));
  TRY(front_build(front, &wanted));
  source->input = config->beams ? &source->beams.output : &front->output;
  return config->beams ? beam_stage_init(&source->beams) : RYLE_OK;
}

static ryle_status place_band(const front_end *front, ryle_dedisperser_config *work) {
  int64_t last = work->input_channels - 1;
  const double *frequencies = front->frequencies;
  work->frequency = (frequencies[0] + frequencies[last]) / 2;
  work->channel_spacing = last ? (frequencies[last] - frequencies[0]) / (double)last : 0;
  for (int64_t k = 0; k < last; k++)
    if (fabs(frequencies[k] - frequencies[0] - (double)k * work->channel_spacing) >
        1e-6 * fabs(work->channel_spacing))
      return FAIL(RYLE_INVALID, "the filter bank's channels are not evenly spaced");
  return RYLE_OK;
}

static ryle_status too_short(const coherent_source *source, int64_t times) {
  const ryle_dedisperser_info *info = &source->info;
  if (source->front.source.stopped)
    return FAIL(RYLE_IO_FAILED, "stopped before there was any output");
  int64_t needed = info->first_sample + info->step + info->after + info->latency - info->fft_length;
  return FAIL(RYLE_BAD_DATA,
              "the input has %" PRId64 " samples, but the first output takes %" PRId64
              "%s: the DM's smearing%s and one integration; more --channels smear less",
              times, needed, source->output.aligned ? " or more" : "",
              source->output.aligned ? ", the delays between channels" : "");
}

static ryle_status create_dedisperser(coherent_source *source) {
  const flow_format *input = source->input;
  ryle_dedisperser_info *info = &source->info;
  ryle_device *device = source->front.on.device;
  ryle_dedisperser_config work;
  TRY(plan_work(source, input->format.type, source->front.rate, &work));
  set_shape(&work, input->shape);
  TRY(place_band(&source->front, &work));
  work.encoding = input->format.encoding;
  work.order = input->format.order;
  work.sideband = input->lower ? RYLE_LOWER_SIDEBAND : RYLE_UPPER_SIDEBAND;
  work.layout = &input->layout;
  work.flag_times = source->config.beams ? 0 : input->flag_times;
  work.flag_channels = input->flag_channels;
  TRY(ryle_dedisperser_sizes(&work, info));
  int64_t spare = input->total_times - info->first_sample - info->after;
  if (input->total_times && spare < info->step + info->latency - info->fft_length)
    return too_short(source, input->total_times);
  source->output.total_times = input->total_times ? spare / info->step : 0;
  TRY(ryle_dedisperser_create(device, &work, &source->dedisperser));
  TRY(ryle_dedisperser_describe(source->dedisperser, info));
  TRY(ryle_alloc(device, info->output_bytes, &source->samples));
  return ryle_alloc(device, info->output_flag_bytes, (void **)&source->flags);
}

static ryle_status locate_beams(coherent_source *source) {
  series_format *output = &source->output;
  output->beam_directions = calloc((size_t)output->receivers, sizeof *output->beam_directions);
  if (!output->beam_directions) return OUT_OF_MEMORY();
  for (int64_t beam = 0; beam < output->receivers; beam++)
    TRY(aim_direction(&source->beams.aim, beam, &output->beam_directions[beam]));
  return RYLE_OK;
}

static ryle_status describe_output(coherent_source *source) {
  const ryle_dedispersion_config *config = &source->config;
  const ryle_dedisperser_info *info = &source->info;
  const front_end *front = &source->front;
  int64_t decimation =
      (is_complex(source->input->format.type) ? 1 : 2) * max64(config->channels, 1);
  /* A sample of an output channel spans `decimation` input samples, round its own time. */
  double edge = (double)info->first_sample - (double)decimation / 2;
  series_format *output = &source->output;
  *output = (series_format){
      .on = front->on,
      .dm_count = max64(config->dm_count, 1),
      .receivers = source->input->shape.receivers,
      .products = info->products,
      .channels = info->output_channels,
      .times = info->output_times,
      .total_times = output->total_times,
      .dms = config->dms ? config->dms : &config->dm,
      .detection = config->detection,
      .frequencies = calloc((size_t)info->output_channels, sizeof(double)),
      .channel_width = front->rate / (double)decimation,
      .sample_seconds = (double)info->step / front->rate,
      .coherent = true,
      .aligned = output->aligned,
      .source = front->input.source,
      .telescope = front->input.telescope,
      .direction = front->config.phase_centre ? front->config.phase_centre : front->input.direction,
      .feeds = front->input.feeds,
      .beams = config->beams ? &source->beams.aim.beams : NULL,
      .site = front->config.antennas ? front->config.antennas->site : NULL,
  };
  ryle_time start = front_time_of(front, edge);
  output->lost_times =
      ryle_time_difference(start, front->input.start) / output->sample_seconds + 0.5;
  if (ryle_time_is_known(front->input.start)) output->start = start;
  if (!output->frequencies) return OUT_OF_MEMORY();
  if (config->beams) TRY(locate_beams(source));
  TRY(take_labels(output, config));
  if (config->detection == RYLE_STOKES_IQUV && strpbrk(output->feeds, "lr"))
    return FAIL(RYLE_INVALID, "the feeds are circular, and --stokes iquv needs linear ones; "
                              "give --stokes coherency, which PSRCHIVE converts");
  return ryle_dedisperser_frequencies(source->dedisperser, output->frequencies);
}

ryle_status coherent_open(coherent_source *source, const ryle_job *job,
                          const ryle_dedispersion_config *config, bool align) {
  *source = (coherent_source){.output.aligned = align, .info.size = sizeof source->info};
  TRY(take_struct("dedispersion", config, &source->config, sizeof source->config));
  TRY(check_range("channels", source->config.channels, 0, 1 << 20));
  TRY(build_front(source, job));
  TRY(create_dedisperser(source));
  return describe_output(source);
}

void coherent_free(coherent_source *source) {
  lane on = source->front.on;
  if (on.stream) ryle_stream_finish(on.device, on.stream);
  ryle_dedisperser_destroy(source->dedisperser);
  ryle_free(on.device, source->samples);
  ryle_free(on.device, source->flags);
  free(source->output.frequencies);
  free(source->output.beam_directions);
  beam_stage_free(&source->beams);
  front_free(&source->front);
}

/* Flags are made only once some input has been flagged, which spares two passes until then. */
static ryle_dedisperser_args output_args(const coherent_source *source) {
  return (ryle_dedisperser_args){.size = sizeof(ryle_dedisperser_args),
                                 .output = source->samples,
                                 .output_flags = source->flagged ? source->flags : NULL};
}

static ryle_status hand_over(coherent_source *source, int64_t times) {
  double level = source->input->level;
  source->output.level = source->config.detection == RYLE_VOLTAGES ? level : level * level;
  source->made += times;
  flow_block block = {
      .samples = source->samples, .flags = source->flagged ? source->flags : NULL, .times = times};
  return times ? hand_on(source->next, &block) : RYLE_OK;
}

static ryle_status take_block(void *context, const flow_block *block) {
  coherent_source *source = context;
  source->flagged |= block->flags != NULL;
  ryle_dedisperser_args args = output_args(source);
  args.samples = block->samples;
  args.first_time = block->first_time;
  args.times = block->times;
  args.flags = block->flags;
  int64_t times = ryle_dedisperser_output_count(source->dedisperser, block->times);
  TRY(ryle_dedisperser_run(source->dedisperser, source->front.on.stream, &args));
  return hand_over(source, times);
}

ryle_status coherent_run(coherent_source *source, consumer next, ryle_pulsar_result *result) {
  ryle_device_kind kind = device_facts(source->front.on.device).kind;
  source->next = next;
  next = (consumer){take_block, source};
  if (source->config.beams) {
    source->beams.next = next;
    next = (consumer){beam_stage_take, &source->beams};
    result->beamformer = (ryle_stage){kind, source->beams.info.variant};
  }
  ryle_job_result read = {0};
  TRY(front_run(&source->front, next, &read));
  ryle_dedisperser_args args = output_args(source);
  int64_t times;
  TRY(ryle_dedisperser_flush(source->dedisperser, source->front.on.stream, &args, &times));
  TRY(hand_over(source, times));
  if (!source->made) return too_short(source, read.spectra);
  result->stopped = read.stopped;
  result->times = read.times;
  result->filter = read.filter;
  result->dedisperser = (ryle_stage){kind, source->info.variant};
  result->fft_length = source->info.fft_length;
  result->overlap = source->info.fft_length - source->info.segment_step;
  result->output_times = source->made;
  describe_series(&source->output, result);
  return RYLE_OK;
}
