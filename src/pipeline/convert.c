/* Converting a recording: front end -> a writer of voltages. */
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/drain.h"
#include "pipeline/roll.h"

#include <ryle/output.h>
#include <ryle/writer.h>

typedef struct {
  ryle_convert_config config;
  front_end front;
  drain sink;
  ryle_writer *writer; /* NULL between files */
  roll files;
  char name[PATH_MAX];
  int64_t written;
  ryle_type type;    /* as stored */
  int64_t values;    /* in one time */
  float *real_parts; /* of a block, if the type is real */
} conversion;

static ryle_status take_block(void *context, const flow_block *block) {
  conversion *job = context;
  lane on = job->front.on;
  int64_t bytes = block->times * job->values * 2 * (int64_t)sizeof(float);
  drain_slot *slot;
  TRY(drain_reserve(&job->sink, &slot));
  *(int64_t *)slot->note = block->times;
  TRY(ryle_copy(on.device, on.stream, slot->data.device, block->samples, bytes));
  return drain_send(&job->sink, slot, bytes);
}

static bool is_processed(const ryle_channelizer_config *config) {
  return config->channels || has_delays(config);
}

static ryle_status choose_type(conversion *job) {
  const front_end *front = &job->front;
  const char *format = job->config.format;
  ryle_type recorded = front->input.sample_format.type;
  bool pairs = front->config.channels || is_complex(recorded);
  bool npy = format ? !strcmp(format, "npy") : ryle_path_has_extension(front->job.path, ".npy");
  bool floats = npy || is_processed(&front->config) || front->config.remove_dc;
  job->type = job->config.type ? job->config.type
              : !floats        ? recorded
              : pairs          ? RYLE_CF32
                               : RYLE_F32;
  if (is_complex(job->type) == pairs) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the output's type is %s, but its values are %s",
              ryle_type_name(job->type) ? ryle_type_name(job->type) : "unknown",
              pairs ? "complex" : "real");
}

/* A recording stays in its own codes, which its format may scale; other types get its levels. */
static double value_scale(const conversion *job) {
  const ryle_reader_info *input = &job->front.input;
  bool codes = job->type == input->sample_format.type && (job->type & ~RYLE_COMPLEX) != RYLE_F32;
  double level = codes ? (input->scale < 0 ? -1 : 1) : input->scale;
  return level * (job->config.scale != 0 ? job->config.scale : 1);
}

static ryle_status create_writer(conversion *job) {
  const front_end *front = &job->front;
  const ryle_reader_info *input = &front->input;
  ryle_shape shape = front->output.shape;
  ryle_writer_config config = {
      .size = sizeof config,
      .format = job->config.format,
      .replace = front->job.replace,
      .type = job->type,
      .receivers = shape.receivers,
      .polarizations = shape.polarizations,
      .channels = shape.channels,
      .times = job->files.length ? job->files.length : front->output.total_times,
      .rate = front->rate,
      .frequency = input->frequency,
      .channel_spacing = input->channel_spacing,
      .sideband = front->output.lower ? RYLE_LOWER_SIDEBAND : RYLE_UPPER_SIDEBAND,
      .start = input->start,
      .source = input->source,
      .telescope = input->telescope,
      .direction = input->direction,
      .feeds = input->feeds,
  };
  if (front->config.channels && front->rate > 0) {
    double first = front->frequencies[0], last = front->frequencies[shape.channels - 1];
    if (!(input->unknown & RYLE_FACT_FREQUENCY)) config.frequency = (first + last) / 2;
    config.channel_spacing = last < first ? -front->rate : front->rate;
  }
  if (front->rate > 0 && ryle_time_is_known(input->start))
    config.start = front_time_of(front, (double)job->written);
  const char *path;
  TRY(roll_name(&job->files, front->job.path, job->name, &path));
  return ryle_writer_create(path, &config, &job->writer);
}

static ryle_status write_block(void *context, const void *data, const void *note) {
  conversion *job = context;
  int64_t times = *(const int64_t *)note, parts = job->real_parts ? 1 : 2;
  const float *values = job->real_parts ? job->real_parts : data;
  for (int64_t i = 0; job->real_parts && i < times * job->values; i++)
    job->real_parts[i] = ((const float *)data)[2 * i];
  for (int64_t done = 0, count; done < times; done += count) {
    if (!job->writer) TRY(create_writer(job));
    count = min64(times - done, roll_room(&job->files, job->written));
    TRY(ryle_writer_write(job->writer, values + done * job->values * parts, count));
    if (!roll_advance(&job->files, job->written += count)) continue;
    ryle_writer *full = job->writer;
    job->writer = NULL;
    TRY(ryle_writer_close(full, RYLE_OK));
  }
  return RYLE_OK;
}

static ryle_status run(conversion *job, const ryle_job *given, ryle_job_result *result) {
  static const ryle_layout time_major = {
      4,
      {{.axis = RYLE_TIME}, {.axis = RYLE_RECEIVER}, {.axis = RYLE_POL}, {.axis = RYLE_CHANNEL}}};
  front_end *front = &job->front;
  front_request request = {.channelizer = job->config.channelizer,
                           .spectra = {.type = RYLE_CF32, .layout = &time_major},
                           .unpack = true,
                           .rolls = true};
  TRY(front_open(front, given, &request));
  TRY(check_given("job.path", front->job.path));
  TRY(choose_type(job));
  request.spectra.scale = value_scale(job);
  request.spectra.as_recorded = !is_processed(&front->config);
  /* Neither a copy to a device and back, nor a filter on the CPU, gains from the device. */
  request.on_cpu = !front->config.channels || device_facts(front->job.device).kind == RYLE_OPENCL;
  TRY(front_build(front, &request));
  job->files = roll_start(
      front, front->input.packets && !front->config.channels ? front->input.flag_times : 1);
  TRY(create_writer(job));

  int64_t bytes = front->output.sample_bytes;
  job->values = input_count(front->output.shape) * front->output.shape.channels;
  if (!is_complex(job->type)) TRY(ryle_alloc(front->cpu, bytes / 2, (void **)&job->real_parts));
  TRY(drain_init(&job->sink, front->on, bytes, sizeof(int64_t), write_block, job));
  result->type = job->type;
  TRY(front_run(front, (consumer){take_block, job}, result));
  if (request.spectra.as_recorded && !front->config.remove_dc)
    result->filter = (ryle_stage){0}; /* it only unpacked */
  return RYLE_OK;
}

ryle_status ryle_convert(const ryle_job *job, const ryle_convert_config *config,
                         ryle_job_result *result) {
  conversion ours = {0};
  ryle_job_result outcome = {0};
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = drain_close(&ours.sink, run(&ours, job, &outcome));
  status = ryle_writer_close(ours.writer, status);
  ryle_free(ours.front.cpu, ours.real_parts);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
