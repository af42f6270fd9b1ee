/* Replaying a recording: filter -> payloads -> packets, with their faults and their pace. */
#include "core/arguments.h"
#include "core/integers.h"
#include "formats/writer_scales.h"
#include "net/outlet.h"
#include "pipeline/stages/stages.h"

#include <math.h>
#include <stdlib.h>

static const int64_t USUAL_PAYLOAD_BYTES = 8192, TICK_GROUP_VALUES = 1 << 20;
static const int64_t MOST_KEPT_BYTES = INT64_C(1) << 31;

typedef struct {
  ryle_send_config config;
  ryle_job given;
  ryle_reader_info input;
  const stream_info *stream; /* while the graph runs */
  dialect headers;
  packet_design design;
  ryle_layout layout;
  outlet *packets;
  int64_t groups, senders, payload_bytes; /* a tick has a packet for each receiver and group */
  int64_t tick_bytes;                     /* its payloads, and then whether each is flagged */
  writer_context rounding;                /* each tick is one of its times */
  writer_scales scales;
  const stream_block *block; /* the one being rounded, which began with tick `block_start` */
  int64_t block_start;
  uint8_t *ticks; /* the latest one, or all if they are repeated */
  int64_t made, room, left_over;
} replay;

static ryle_status send_tick(replay *job, int64_t tick, const uint8_t *payloads) {
  const packet_design *design = &job->design;
  const uint8_t *flagged = payloads + job->senders * job->payload_bytes;
  packet_label label = {.time = design->first_time + (uint64_t)(tick * job->headers.time_step),
                        .header_bytes = (int32_t)design->header_bytes,
                        .payload_bytes = (int32_t)job->payload_bytes};
  for (int64_t i = 0; i < job->senders; i++) {
    label.ids[RYLE_RECEIVER] = (int32_t)(i / job->groups);
    label.ids[RYLE_CHANNEL] = (int32_t)(i % job->groups * design->channels);
    TRY(outlet_put(job->packets, &label, flagged[i] ? NULL : payloads + i * job->payload_bytes));
  }
  return RYLE_OK;
}

/* The filter's flags are [input channel][receiver][pol][time]. */
static bool is_flagged(const replay *job, const stream_block *block, int64_t tick, int64_t packet) {
  ryle_shape shape = job->stream->shape;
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
                  "an input that is repeated must fit in 2 GiB; `duration` shortens it");
    job->room = min64(2 * index + 1, MOST_KEPT_BYTES / job->tick_bytes);
    uint8_t *longer = realloc(job->ticks, (size_t)(job->room * job->tick_bytes));
    if (!longer) return OUT_OF_MEMORY();
    job->ticks = longer;
  }
  *tick = job->ticks + index * job->tick_bytes;
  return RYLE_OK;
}

static replay *job_of(const stage *self) { return *(replay **)self->config; }

static ryle_status encode_ticks(writer_context *rounding, const float *values, int64_t ticks) {
  replay *job = rounding->state;
  for (; ticks--; values += rounding->values_per_time) {
    uint8_t *payloads;
    TRY(find_room(job, &payloads));
    TRY(ryle_encode(job->design.coding, values, 0, rounding->values_per_time, payloads));
    for (int64_t i = 0; i < job->senders; i++)
      payloads[job->senders * job->payload_bytes + i] =
          is_flagged(job, job->block, job->made - job->block_start, i);
    TRY(send_tick(job, job->made++, payloads));
  }
  return RYLE_OK;
}

static ryle_status take(stage *self, const stream_block *block) {
  replay *job = job_of(self);
  int64_t ticks = block->times / job->design.times;
  float *values = block->values;
  job->left_over = block->times % job->design.times;
  job->block = block;
  job->block_start = job->made;
  if (!is_complex(job->design.coding.type))
    for (int64_t i = 0; i < ticks * job->rounding.values_per_time; i++) values[i] = values[2 * i];
  TRY(writer_scales_write(&job->scales, values, ticks));
  return writer_scales_flush(&job->scales, true);
}

/* What the filter multiplies the input's codes by. */
static double input_unit(const replay *job) {
  bool codes = job->design.coding.type == job->input.sample_format.type || !job->config.type;
  return codes ? copysign(1, job->input.scale) : job->input.scale;
}

static ryle_status start_rounding(replay *job) {
  static const writer_format payloads = {.write = encode_ticks};
  ryle_format from = job->input.sample_format, to = job->design.coding;
  job->rounding = (writer_context){.config = {.type = to.type,
                                              .receivers = job->input.shape.receivers,
                                              .rate = job->input.rate / (double)job->design.times,
                                              .scale = job->config.scale},
                                   .format = to,
                                   .values_per_time = job->senders * job->payload_bytes * 8 /
                                                      ryle_type_bits(to.type),
                                   .state = job};
  ryle_writer_config *config = &job->rounding.config;
  if (config->scale == 0 && holds_codes(to.type, from.type))
    keep_codes(from, fabs(input_unit(job)), config);
  else
    config->fit_levels = config->scale == 0 && to.type != from.type;
  return writer_scales_init(&job->scales, &payloads, &job->rounding);
}

static ryle_status design_packets(replay *job) {
  const ryle_send_config *config = &job->config;
  const ryle_reader_info *input = &job->input;
  packet_design *design = &job->design;
  ryle_packet_config packets = {.format =
                                    config->format || config->header ? config->format : "vdif",
                                .header = config->header,
                                .time_step = config->time_step,
                                .epoch = config->epoch};
  TRY(dialect_start(&job->headers, &packets, &(ryle_reader_config){0}, 0));
  TRY(check_range("the size of a payload", config->payload_bytes, 0, MOST_PACKET_BYTES));
  TRY(check_finite("scale", config->scale));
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
  job->senders = shape.receivers * job->groups;
  job->payload_bytes = design->times * design->channels * shape.polarizations *
                       ryle_type_bits(design->coding.type) / (pairs ? 4 : 8);
  job->tick_bytes = job->senders * (job->payload_bytes + 1);
  TRY(check_range("the size of a packet", design->header_bytes + job->payload_bytes, 1,
                  MOST_PACKET_BYTES));
  return start_rounding(job);
}

/* The filter unpacks into [tick][receiver][payload]. */
static ryle_status plan(stage *self, stream_request *request) {
  replay *job = job_of(self);
  ryle_layout *layout = &job->layout;
  TRY(ryle_layout_parse(job->design.axes, layout));
  for (int i = layout->rank++; i > 0; i--) {
    layout->dimensions[i] = layout->dimensions[i - 1];
    if (layout->dimensions[i].axis == RYLE_TIME) layout->dimensions[i].length = job->design.times;
  }
  layout->dimensions[0] = (ryle_dimension){.axis = RYLE_TIME};
  *request = (stream_request){.unpack = true,
                              .type = RYLE_CF32,
                              .layout = layout,
                              .scale = input_unit(job),
                              .keep_sideband = true};
  return RYLE_OK;
}

static ryle_status open_outlet(stage *self) {
  replay *job = job_of(self);
  job->stream = self->in;
  if (self->in->team) return FAIL(RYLE_INVALID, "this job runs on one rank only");
  return outlet_open(&job->given, &job->config, &job->headers, &job->design, job->payload_bytes,
                     &job->packets);
}

static const stage_kind send_stage = {.name = "send",
                                      .config_bytes = sizeof(replay *),
                                      .devices = ON_CPU,
                                      .plan = plan,
                                      .open = open_outlet,
                                      .take = take};

static ryle_status build(product_draft *product, const void *job) {
  TRY(add_front(product, NULL, NULL, (flag_config){0}));
  return add_stage(product, &send_stage, (const void *)&job);
}

static ryle_status repeat(replay *job, bool *stopped) {
  const ryle_job *given = &job->given;
  int64_t total = job->made * max64(job->config.repeats, 1), times = job->design.times;
  for (int64_t tick = job->made; tick < total && !*stopped; tick++) {
    TRY(send_tick(job, tick, job->ticks + tick % job->made * job->tick_bytes));
    *stopped =
        given->progress && !given->progress(given->context, (tick + 1) * times, total * times);
  }
  return RYLE_OK;
}

static ryle_status run(replay *job, const ryle_job *given, ryle_send_result *result) {
  TRY(take_struct("job", given, &job->given, sizeof job->given));
  TRY(check_given("job.reader", job->given.reader));
  TRY(check_given("job.path", job->given.path));
  if (job->given.roll_seconds != 0)
    return FAIL(RYLE_INVALID, "this job cannot roll its output over");
  job->input.size = sizeof job->input;
  TRY(ryle_reader_describe(job->given.reader, &job->input));
  TRY(design_packets(job));
  ryle_job reading = job->given; /* in whole ticks, and on the CPU */
  int64_t values = input_count(job->input.shape) * job->input.shape.channels * job->design.times;
  reading.size = sizeof reading;
  reading.device = NULL;
  reading.block_times = job->design.times * divide_up(TICK_GROUP_VALUES, values);
  ryle_job_result read = {.size = sizeof read};
  TRY(run_alone(&reading, NULL, build, job, (product_results){.job = &read}));
  if (!job->made)
    return FAIL(RYLE_BAD_DATA, "the input is shorter than one packet, of %" PRId64 " samples",
                job->design.times);
  writer_scales_warn(&job->scales);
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
  writer_scales_free(&ours.scales);
  return status || !result ? status : give_struct("result", result, &outcome, sizeof outcome);
}
