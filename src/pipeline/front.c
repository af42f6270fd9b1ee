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

/* A GPU keeps up with packets only if each launch has this much of them. */
static const double PACKET_BLOCK_SECONDS = 2e-3;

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

static int64_t packet_times(const front_end *front) {
  return front->input.packets ? (int64_t)(PACKET_BLOCK_SECONDS * front->input.rate) : 0;
}

static int64_t input_times(const front_end *front, const front_request *request) {
  if (front->job.block_times) return front->job.block_times;
  ryle_shape shape = front->input.shape;
  /* A filter gathers its spectra from many blocks, each of which should outlast its history. */
  int64_t wanted = front->config.channels ? TILE_TIMES * filter_step(front) : EFFICIENT_SPECTRA;
  int64_t times = block_length((double)(input_count(shape) * shape.channels),
                               front->input.bytes_per_time, max64(wanted, packet_times(front)));
  return round_up(times, max64(request->kurtosis_times, 1));
}

static int64_t output_times(const front_end *front, const front_request *request) {
  const ryle_channelizer_config *config = &front->config;
  ryle_shape shape = front->input.shape;
  int64_t step = filter_step(front), kept = config->kept ? config->kept : config->channels;
  double samples = (double)(input_count(shape) * shape.channels) * (double)max64(kept, 1);
  int64_t wanted = request->unpack && !request->most_times
                       ? 1
                       : max64(EFFICIENT_SPECTRA, packet_times(front) / step);
  double bytes = samples * ryle_type_bits(request->spectra.type) / 4;
  if (front->input.packets) bytes /= 2; /* so that a whole block of 8-bit packets fits, in fp16 */
  int64_t times = front->job.block_times ? divide_up(front->job.block_times, step)
                                         : block_length(samples, bytes, wanted);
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

/* Ranks that were given different jobs would else wait for each other for ever. */
static ryle_status check_ranks_agree(const front_end *front) {
  const ryle_reader_info *input = &front->input;
  const int64_t ours[] = {input->shape.receivers, input->shape.polarizations, input->shape.channels,
                          input->shape.times,     input->sample_format.type,  llround(input->rate),
                          input->start.seconds,   front->config.channels,     front->config.kept,
                          front->config.taps,     front->job.block_times};
  int64_t least[COUNT_OF(ours)];
  memcpy(least, ours, sizeof ours);
  TRY(team_least(front->share->team, TOPIC_READING, least, COUNT_OF(ours)));
  if (memcmp(least, ours, sizeof ours) == 0) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "the ranks differ in their input or filter bank; each must be given the whole job");
}

static ryle_status check_abilities(const front_end *front, const front_request *request) {
  double roll = front->job.roll_seconds;
  if (roll != 0 && !request->rolls)
    return FAIL(RYLE_INVALID, "this job cannot roll its output over");
  if (roll != 0 && !(roll * front->rate >= 1))
    return FAIL(RYLE_INVALID,
                "files that roll over need the input's rate, and a spectrum or more each");
  if (!front->share->team) return RYLE_OK;
  if (!request->in_team) return FAIL(RYLE_INVALID, "this job runs on one rank only");
  if (front->config.dither && front->share->axis == RYLE_CHANNEL)
    return FAIL(RYLE_INVALID, "with dither, a team's reader needs split_receivers");
  return check_ranks_agree(front);
}

ryle_status front_open(front_end *front, const ryle_job *job, const front_request *request) {
  *front = (front_end){.input.size = sizeof front->input};
  TRY(take_struct("job", job, &front->job, sizeof front->job));
  TRY(check_given("job.reader", front->job.reader));
  if (!request->on_cpu) TRY(check_given("job.device", front->job.device));
  TRY(check_range("block_times", front->job.block_times, 0, 1 << 30));
  TRY(ryle_reader_describe(front->job.reader, &front->input));
  front->share = reader_share_of(front->job.reader);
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
                    RYLE_FLAGGER_MIN_TIMES, 65536));
  if (config->antennas && config->antennas->count != front->input.shape.receivers)
    return FAIL(RYLE_INVALID, "there are %" PRId64 " antennas, but %" PRId64 " receivers",
                config->antennas->count, front->input.shape.receivers);
  front->rate = front->input.rate / (double)filter_step(front);
  TRY(check_abilities(front, request));
  return front->input.shape.times ? check_length(front, front->input.shape.times) : RYLE_OK;
}

portion front_portion(const front_end *front, int rank) {
  const reader_share *share = front->share;
  int64_t unit = share->axis == RYLE_CHANNEL
                     ? front->all_channels / front->input.shape.channels * share->unit
                     : 1;
  if (!share->team) return (portion){0, front->all_channels};
  return portion_of(front->all_channels, unit, rank, ryle_team_size(share->team));
}

ryle_status front_collect(const front_end *front, const void *mine, int64_t channel_bytes,
                          void *all) {
  parcel to[TEAM_MOST_RANKS] = {{(void *)mine, front->output.shape.channels * channel_bytes}};
  parcel from[TEAM_MOST_RANKS] = {0};
  for (int rank = 0; front_writes(front) && rank < ryle_team_size(front->share->team); rank++) {
    portion theirs = front_portion(front, rank);
    from[rank] = (parcel){(char *)all + theirs.first * channel_bytes, theirs.count * channel_bytes};
  }
  return team_exchange(front->share->team, TOPIC_RESULTS, to, from);
}

void front_describe_whole(const front_end *front, front_end *whole) {
  memcpy(whole, front, sizeof *whole);
  whole->frequencies = front->all_frequencies;
  whole->output.shape.channels = front->all_channels;
  if (front->share->team) whole->output.flag_channels = 1;
}

static ryle_status find_frequencies(front_end *front) {
  const ryle_reader_info *input = &front->input;
  int64_t channels = front->all_channels;
  double *all = front->all_frequencies = calloc((size_t)channels, sizeof *all);
  if (!all) return OUT_OF_MEMORY();
  front->frequencies = all + front_portion(front, ryle_team_rank(front->share->team)).first;
  front->channel_width = front->rate;
  if (front->config.channels && front->rate > 0) {
    const ryle_filter *filter = front->channelizer.bank.filter;
    if (!front->share->team || front->corner.team) return ryle_filter_frequencies(filter, all);
    TRY(ryle_filter_frequencies(filter, front->frequencies));
    return front_collect(front, front->frequencies, sizeof *all, all);
  }
  if (!is_complex(input->sample_format.type)) front->channel_width /= 2;
  if (channels > 1) front->channel_width = fabs(input->channel_spacing);
  for (int64_t k = 0; k < channels; k++)
    all[k] = input->frequency + ((double)k - 0.5 * (double)(channels - 1)) * input->channel_spacing;
  return RYLE_OK;
}

ryle_status front_build(front_end *front, const front_request *request) {
  const ryle_channelizer_config *config = &front->config;
  const reader_share *share = front->share;
  bool turns = share->axis == RYLE_RECEIVER;
  bool filters =
      turns || request->unpack || config->channels || config->remove_dc || has_delays(config);
  TRY(ryle_device_open("cpu", &front->cpu));
  front->on.device = request->on_cpu ? front->cpu : front->job.device;
  TRY(ryle_stream_create(front->on.device, &front->on.stream));
  bool split = device_facts(front->on.device).kind == RYLE_OPENCL &&
               (filters || request->kurtosis_times); /* which have no OpenCL kernels */
  lane early = split ? (lane){.device = front->cpu} : front->on;

  TRY(feed_init(&front->source, &front->job, early, input_times(front, request)));
  const flow_format *format = &front->source.output;
  if (filters) {
    spectra_request spectra = request->spectra;
    spectra.times = output_times(front, request);
    spectra.first_receiver = share->receivers.first;
    spectra.first_channel = share->channels.first;
    TRY(channelizer_init(&front->channelizer, early, front->cpu, &front->input, format, config,
                         spectra));
    format = &front->channelizer.bank.output;
  }
  front->source.device_only = !channelizer_reads_host(&front->channelizer);
  front->all_channels =
      format->shape.channels / share->channels.count * front->input.shape.channels;
  if (turns) {
    TRY(corner_init(&front->corner, early, format, share, front->input.shape.receivers));
    format = &front->corner.output;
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
  corner_free(&front->corner);
  lane_close(front->on);
  uplink_free(&front->uplink);
  excisor_free(&front->excisor);
  channelizer_free(&front->channelizer);
  feed_free(&front->source);
  ryle_device_close(front->cpu);
  free(front->all_frequencies);
}

static ryle_status take_samples(void *context, const flow_block *block) {
  front_end *front = context;
  TRY(channelizer_take(&front->channelizer, block));
  front->source.device_only = !channelizer_reads_host(&front->channelizer);
  return RYLE_OK;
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
  if (front->corner.team) {
    front->corner.next = next;
    next = (consumer){corner_take, &front->corner};
  }
  if (filter->filter) {
    filter->next = next;
    next = (consumer){take_samples, front};
    result->filter = (ryle_stage){device_facts(filter->on.device).kind, filter->info.variant};
  }
  TRY(feed_run(&front->source, next));
  TRY(check_length(front, front->source.times));
  if (filter->filter) TRY(channelizer_finish(&front->channelizer, &result->clipped));
  if (front->corner.team) TRY(corner_finish(&front->corner));
  result->stopped = front->source.stopped;
  result->times = front->source.times;
  result->spectra = filter->filter ? filter->made - filter->skipped : front->source.times;
  result->channels = front_writes(front) ? front->all_channels : front->output.shape.channels;
  result->spectrum_seconds = front->rate > 0 ? 1 / front->rate : 0;
  result->first_frequency = front->frequencies[0];
  result->last_frequency = front->frequencies[result->channels - 1];
  return RYLE_OK;
}

ryle_update front_update(const front_end *front) {
  ryle_update update = {.size = sizeof update};
  if (front->job.updater) front->job.updater(front->job.context, &update);
  return update;
}

ryle_time front_time_of(const front_end *front, double spectrum) {
  const bank *filter = &front->channelizer.bank;
  double sample =
      (spectrum + (double)filter->skipped) * (double)filter_step(front) + filter->info.centre;
  ryle_time whole = ryle_time_add_samples(front->input.start, (int64_t)sample, front->input.rate);
  return ryle_time_add(whole, (sample - trunc(sample)) / front->input.rate);
}
