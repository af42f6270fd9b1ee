/* Replaying a recording: front end -> payloads -> packets, with their faults and their pace. */
#include "core/arguments.h"
#include "net/outlet.h"
#include "pipeline/front.h"

#include <stdlib.h>

static const int64_t USUAL_PAYLOAD_BYTES = 8192, TICK_GROUP_VALUES = 1 << 20;
static const int64_t MOST_KEPT_BYTES = INT64_C(1) << 31;

typedef struct {
  ryle_send_config config;
  front_end front;
  dialect headers;
  packet_design design;
  ryle_layout layout;
  outlet *packets;
  int64_t groups, lanes, payload_bytes; /* a tick has a packet for each receiver and group */
  int64_t tick_bytes;                   /* its payloads, and then whether each is flagged */
  float *real_parts;
  uint8_t *ticks; /* the latest one, or all if they are repeated */
  int64_t made, room, left_over;
} replay;

static ryle_status send_tick(replay *job, int64_t tick, const uint8_t *payloads) {
  const packet_design *design = &job->design;
  const uint8_t *flagged = payloads + job->lanes * job->payload_bytes;
  packet_label label = {.time = design->first_time + (uint64_t)(tick * job->headers.time_step),
                        .header_bytes = (int32_t)design->header_bytes,
                        .payload_bytes = (int32_t)job->payload_bytes};
  for (int64_t i = 0; i < job->lanes; i++) {
    label.ids[RYLE_RECEIVER] = (int32_t)(i / job->groups);
    label.ids[RYLE_CHANNEL] = (int32_t)(i % job->groups * design->channels);
    TRY(outlet_put(job->packets, &label, flagged[i] ? NULL : payloads + i * job->payload_bytes));
  }
  return RYLE_OK;
}

/* The filter's flags are [input channel][receiver][pol][time]. */
static bool is_flagged(const replay *job, const flow_block *block, int64_t tick, int64_t packet) {
  ryle_shape shape = job->front.output.shape;
  int64_t times = job->design.times, first = packet % job->groups * job->design.channels;
  for (int64_t channel = first; block->flags && channel < first + job->design.channels; channel++)
    for (int64_t pol = 0; pol < shape.polarizations; pol++) {
      int64_t row = (channel * shape.receivers + packet / job->groups) * shape.polarizations + pol;
      for (int64_t time = tick * times; time < (tick + 1) * times; time++)
        if (block->flags[row * shape.times + time]) return true;
    }
  return false;
}

static ryle_status find_room(replay *job, uint8_t **tick) {
  int64_t index = job->config.repeats > 1 ? job->made : 0;
  if (index == job->room) {
    if ((index + 1) * job->tick_bytes > MOST_KEPT_BYTES)
      return FAIL(RYLE_INVALID,
                  "an input that is repeated must fit in 2 GiB; --duration shortens it");
    job->room = min64(2 * index + 1, MOST_KEPT_BYTES / job->tick_bytes);
    uint8_t *longer = realloc(job->ticks, (size_t)(job->room * job->tick_bytes));
    if (!longer) return OUT_OF_MEMORY();
    job->ticks = longer;
  }
  *tick = job->ticks + index * job->tick_bytes;
  return RYLE_OK;
}

static ryle_status take_block(void *context, const flow_block *block) {
  replay *job = context;
  ryle_shape shape = job->front.output.shape;
  int64_t samples = input_count(shape) * shape.channels * job->design.times;
  job->left_over = block->times % job->design.times;
  for (int64_t tick = 0; tick < block->times / job->design.times; tick++) {
    const float *values = (const float *)block->samples + 2 * tick * samples;
    for (int64_t i = 0; job->real_parts && i < samples; i++) job->real_parts[i] = values[2 * i];
    uint8_t *payloads;
    TRY(find_room(job, &payloads));
    TRY(ryle_encode(job->design.coding, job->real_parts ? job->real_parts : values, 0,
                    job->real_parts ? samples : 2 * samples, payloads));
    for (int64_t i = 0; i < job->lanes; i++)
      payloads[job->lanes * job->payload_bytes + i] = is_flagged(job, block, tick, i);
    TRY(send_tick(job, job->made++, payloads));
  }
  return RYLE_OK;
}

static ryle_status design_packets(replay *job) {
  const ryle_send_config *config = &job->config;
  const ryle_reader_info *input = &job->front.input;
  packet_design *design = &job->design;
  ryle_packet_config packets = {.format =
                                    config->format || config->header ? config->format : "vdif",
                                .header = config->header,
                                .time_step = config->time_step,
                                .epoch = config->epoch};
  TRY(dialect_start(&job->headers, &packets, &(ryle_reader_config){0}, 0));
  TRY(check_range("the size of a payload", config->payload_bytes, 0, MOST_PACKET_BYTES));
  TRY(check_range("repeats", config->repeats, 0, INT32_MAX));
  *design = (packet_design){
      .input = input,
      .wanted_bytes = config->payload_bytes ? config->payload_bytes : USUAL_PAYLOAD_BYTES,
      .coding = config->type ? (ryle_format){.type = config->type} : input->sample_format};
  bool pairs = is_complex(input->sample_format.type);
  if (is_complex(design->coding.type) != pairs)
    return FAIL(RYLE_INVALID, "the packets' type must be %s, as the input is",
                pairs ? "complex" : "real");
  design->coding.order &= ~(uint32_t)RYLE_IMAG_FIRST;
  TRY(job->headers.format->design(&job->headers, design));
  TRY(ryle_format_resolve(&design->coding));

  ryle_shape shape = input->shape;
  job->groups = shape.channels / design->channels;
  job->lanes = shape.receivers * job->groups;
  job->payload_bytes = design->times * design->channels * shape.polarizations *
                       ryle_type_bits(design->coding.type) / (pairs ? 4 : 8);
  job->tick_bytes = job->lanes * (job->payload_bytes + 1);
  TRY(check_range("the size of a packet", design->header_bytes + job->payload_bytes, 1,
                  MOST_PACKET_BYTES));
  if (!pairs)
    job->real_parts =
        calloc((size_t)(input_count(shape) * shape.channels * design->times), sizeof(float));
  return pairs || job->real_parts ? RYLE_OK : OUT_OF_MEMORY();
}

/* The front unpacks into [tick][receiver][payload], in whole ticks. */
static ryle_status build_front(replay *job, front_request *request) {
  front_end *front = &job->front;
  ryle_layout *layout = &job->layout;
  TRY(ryle_layout_parse(job->design.axes, layout));
  for (int i = layout->rank++; i > 0; i--) {
    layout->dimensions[i] = layout->dimensions[i - 1];
    if (layout->dimensions[i].axis == RYLE_TIME) layout->dimensions[i].length = job->design.times;
  }
  layout->dimensions[0] = (ryle_dimension){.axis = RYLE_TIME};
  int64_t values =
      input_count(front->input.shape) * front->input.shape.channels * job->design.times;
  front->job.block_times = job->design.times * divide_up(TICK_GROUP_VALUES, values);
  bool codes = job->design.coding.type == front->input.sample_format.type || !job->config.type;
  double level = codes ? (front->input.scale < 0 ? -1 : 1) : front->input.scale;
  request->spectra.scale = level * (job->config.scale != 0 ? job->config.scale : 1);
  return front_build(front, request);
}

static ryle_status repeat(replay *job, bool *stopped) {
  const ryle_job *given = &job->front.job;
  int64_t total = job->made * max64(job->config.repeats, 1), times = job->design.times;
  for (int64_t tick = job->made; tick < total && !*stopped; tick++) {
    TRY(send_tick(job, tick, job->ticks + tick % job->made * job->tick_bytes));
    *stopped =
        given->progress && !given->progress(given->context, (tick + 1) * times, total * times);
  }
  return RYLE_OK;
}

static ryle_status run(replay *job, const ryle_job *given, ryle_send_result *result) {
  front_end *front = &job->front;
  front_request request = {
      .spectra = {.type = RYLE_CF32, .layout = &job->layout, .as_recorded = true},
      .unpack = true,
      .on_cpu = true};
  TRY(front_open(front, given, &request));
  TRY(check_given("job.path", front->job.path));
  TRY(design_packets(job));
  TRY(build_front(job, &request));
  TRY(outlet_open(&front->job, &job->config, &job->headers, &job->design, job->payload_bytes,
                  &job->packets));
  ryle_job_result read = {0};
  TRY(front_run(front, (consumer){take_block, job}, &read));
  if (!job->made)
    return FAIL(RYLE_BAD_DATA, "the input is shorter than one packet, of %" PRId64 " samples",
                job->design.times);
  if (job->left_over && !read.stopped)
    ryle_warn("the last %" PRId64 " samples do not fill a packet, and are not sent",
              job->left_over);
  *result = (ryle_send_result){.stopped = read.stopped,
                               .format = job->headers.format->name,
                               .sample_format = job->design.coding,
                               .packet_times = job->design.times,
                               .packet_channels = job->design.channels};
  return repeat(job, &result->stopped);
}

ryle_status ryle_send(const ryle_job *job, const ryle_send_config *config,
                      ryle_send_result *result) {
  replay ours = {0};
  ryle_send_result outcome = {0};
  TRY(take_struct("config", config, &ours.config, sizeof ours.config));
  if (result) TRY(give_struct("result", result, &outcome, sizeof outcome));
  ryle_status status = run(&ours, job, &outcome);
  status = outlet_close(ours.packets, status, &outcome);
  free(ours.ticks);
  free(ours.real_parts);
  front_free(&ours.front);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
