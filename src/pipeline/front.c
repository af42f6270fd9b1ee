#include "pipeline/front.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

/* A block is small enough to keep the stages overlapped on a short file. It grows, up to a limit,
 * until it has the spectra that let a correlator's loads outweigh its stores. */
static const double BLOCK_SAMPLES = 1 << 23, MOST_BLOCK_BYTES = 1 << 28;
static const int64_t EFFICIENT_SPECTRA = 1024;
static const int64_t TILE_TIMES = 128; /* a multiple of every kernel's step in time */

static int64_t block_length(double samples_per_time, double bytes_per_time, int64_t wanted) {
  double times = fmax(BLOCK_SAMPLES / samples_per_time,
                      fmin((double)wanted, MOST_BLOCK_BYTES / bytes_per_time));
  return times < (double)TILE_TIMES ? (int64_t)ceil(times)
                                    : (int64_t)times / TILE_TIMES * TILE_TIMES;
}

static int64_t filter_step(const front_end *front) {
  int64_t channels = front->config.channels;
  return !channels ? 1 : is_complex(front->input.sample_format.type) ? channels : 2 * channels;
}

static int64_t input_times(const front_end *front, const front_request *request) {
  if (front->job.block_times) return front->job.block_times;
  ryle_shape shape = front->input.shape;
  /* A filter gathers its spectra from many blocks, each of which should outlast its history. */
  int64_t wanted = front->config.channels ? TILE_TIMES * filter_step(front) : EFFICIENT_SPECTRA;
  int64_t times = block_length((double)(input_count(shape) * shape.channels),
                               front->input.bytes_per_time, wanted);
  return round_up(times, max64(request->kurtosis_times, 1));
}

static int64_t output_times(const front_end *front, const front_request *request) {
  const ryle_channelizer_config *config = &front->config;
  ryle_shape shape = front->input.shape;
  int64_t step = filter_step(front), kept = config->kept ? config->kept : config->channels;
  double samples = (double)(input_count(shape) * shape.channels) * (double)max64(kept, 1);
  int64_t times =
      front->job.block_times
          ? divide_up(front->job.block_times, step)
          : block_length(samples, samples * ryle_type_bits(request->spectra.type) / 4,
                         request->unpack && !request->most_times ? 1 : EFFICIENT_SPECTRA);
  if (shape.times) times = min64(times, round_up(divide_up(shape.times, step), TILE_TIMES));
  if (request->most_times) times = min64(times, request->most_times);
  return round_up(times, max64(request->kurtosis_times, 1));
}

/* A filter bank's first spectrum may be more than the input holds, and far more than fits. */
static ryle_status check_length(const front_end *front, int64_t times) {
  int64_t taps = front->config.taps ? front->config.taps : 16;
  int64_t needed = front->config.channels ? taps * filter_step(front) : 1;
  if (times >= needed) return RYLE_OK;
  if (front->source.stopped) return FAIL(RYLE_IO_FAILED, "stopped before there was any output");
  return FAIL(RYLE_BAD_DATA,
              "the input has %" PRId64 " samples, but one spectrum takes %" PRId64
              "; use fewer --channels or --taps",
              times, needed);
}

ryle_status front_open(front_end *front, const ryle_job *job, const front_request *request) {
  *front = (front_end){.input.size = sizeof front->input};
  TRY(take_struct("job", job, &front->job, sizeof front->job));
  TRY(check_given("job.reader", front->job.reader));
  if (!request->on_cpu) TRY(check_given("job.device", front->job.device));
  TRY(check_range("block_times", front->job.block_times, 0, 1 << 30));
  TRY(ryle_reader_describe(front->job.reader, &front->input));
  ryle_channelizer_config *config = &front->config;
  if (request->channelizer)
    TRY(take_struct("channelizer", request->channelizer, config, sizeof *config));
  TRY(check_range("channels", config->channels, 0, 65536));
  TRY(check_range("taps", config->taps, 0, 32));
  TRY(check_range("the first kept channel", config->first_kept, 0, max64(config->channels - 1, 0)));
  TRY(check_range("the count of kept channels", config->kept, 0,
                  max64(config->channels, 1) - config->first_kept));
  if (request->kurtosis_times)
    TRY(check_range("the spectra of a kurtosis test", request->kurtosis_times,
                    RYLE_FLAGGER_LEAST_TIMES, 65536));
  if (config->antennas && config->antennas->count != front->input.shape.receivers)
    return FAIL(RYLE_INVALID, "there are %" PRId64 " antennas, but %" PRId64 " receivers",
                config->antennas->count, front->input.shape.receivers);
  front->rate = front->input.rate / (double)filter_step(front);
  return front->input.shape.times ? check_length(front, front->input.shape.times) : RYLE_OK;
}

static ryle_status find_frequencies(front_end *front) {
  const ryle_reader_info *input = &front->input;
  int64_t channels = front->output.shape.channels;
  front->frequencies = calloc((size_t)channels, sizeof *front->frequencies);
  if (!front->frequencies) return OUT_OF_MEMORY();
  front->channel_width = front->rate;
  if (front->config.channels && front->rate > 0)
    return ryle_filter_frequencies(front->channelizer.bank.filter, front->frequencies);
  if (!is_complex(input->sample_format.type)) front->channel_width /= 2;
  if (channels > 1) front->channel_width = fabs(input->channel_spacing);
  for (int64_t k = 0; k < channels; k++)
    front->frequencies[k] =
        input->frequency + ((double)k - 0.5 * (double)(channels - 1)) * input->channel_spacing;
  return RYLE_OK;
}

ryle_status front_build(front_end *front, const front_request *request) {
  const ryle_channelizer_config *config = &front->config;
  bool filters = request->unpack || config->channels || config->remove_dc || has_delays(config);
  TRY(ryle_device_open("cpu", &front->cpu));
  front->on.device = request->on_cpu ? front->cpu : front->job.device;
  TRY(ryle_stream_create(front->on.device, &front->on.stream));
  bool split = device_facts(front->on.device).kind == RYLE_OPENCL &&
               (filters || request->kurtosis_times); /* which have no OpenCL kernels */
  lane early = split ? (lane){.device = front->cpu} : front->on;

  TRY(feed_init(&front->source, &front->job, &front->input, early, input_times(front, request)));
  const flow_format *format = &front->source.output;
  if (filters) {
    spectra_request spectra = request->spectra;
    spectra.times = output_times(front, request);
    TRY(channelizer_init(&front->channelizer, early, front->cpu, &front->input, format, config,
                         spectra));
    format = &front->channelizer.bank.output;
  }
  if (request->kurtosis_times) {
    TRY(excisor_init(&front->excisor, early, format, request->kurtosis_times,
                     request->kurtosis_sigma));
    format = &front->excisor.output;
  }
  if (split) TRY(uplink_init(&front->uplink, front->on, format));
  front->output = *format;
  return find_frequencies(front);
}

void front_free(front_end *front) {
  lane_close(front->on);
  uplink_free(&front->uplink);
  excisor_free(&front->excisor);
  channelizer_free(&front->channelizer);
  feed_free(&front->source);
  ryle_device_close(front->cpu);
  free(front->frequencies);
}

ryle_status front_run(front_end *front, consumer next, ryle_job_result *result) {
  bank *filter = &front->channelizer.bank;
  if (front->uplink.samples) {
    front->uplink.next = next;
    next = (consumer){uplink_take, &front->uplink};
  }
  if (front->excisor.flagger) {
    front->excisor.next = next;
    next = (consumer){excisor_take, &front->excisor};
    result->flagger =
        (ryle_stage){device_facts(front->excisor.on.device).kind, front->excisor.info.variant};
  }
  if (filter->filter) {
    filter->next = next;
    next = (consumer){channelizer_take, &front->channelizer};
    result->filter = (ryle_stage){device_facts(filter->on.device).kind, filter->info.variant};
  }
  TRY(feed_run(&front->source, next));
  TRY(check_length(front, front->source.times));
  if (filter->filter) TRY(channelizer_finish(&front->channelizer, &result->clipped));
  result->stopped = front->source.stopped;
  result->times = front->source.times;
  result->spectra = filter->filter ? filter->made - filter->skipped : front->source.times;
  result->channels = front->output.shape.channels;
  result->spectrum_seconds = front->rate > 0 ? 1 / front->rate : 0;
  result->first_frequency = front->frequencies[0];
  result->last_frequency = front->frequencies[result->channels - 1];
  return RYLE_OK;
}

ryle_time front_time_of(const front_end *front, double spectrum) {
  const bank *filter = &front->channelizer.bank;
  double sample =
      (spectrum + (double)filter->skipped) * (double)filter_step(front) + filter->info.centre;
  ryle_time whole = ryle_time_add_samples(front->input.start, (int64_t)sample, front->input.rate);
  return ryle_time_add(whole, (sample - trunc(sample)) / front->input.rate);
}
