/* Packets whose header the user describes. */
#include "net/formats/format.h"

#include <endian.h>

static const char *const FIELD_NAMES[] = {"receiver", "pol", "channel", "time"};

static ryle_status check_field(const char *name, ryle_header_field *field, int64_t header_bytes) {
  if (!field->bytes) return RYLE_OK;
  if (field->bytes < 0 || field->bytes > 8 || field->offset < 0 ||
      field->offset > header_bytes - field->bytes)
    return FAIL(RYLE_INVALID, "the header's %s must have 1 to 8 bytes, and lie within its %" PRId64,
                name, header_bytes);
  if (field->shift < 0 || field->shift >= 8 * field->bytes || field->bits < 0 ||
      field->bits > 8 * field->bytes - field->shift)
    return FAIL(RYLE_INVALID, "the bits of the header's %s lie outside its bytes", name);
  if (!field->bits) field->bits = 8 * field->bytes - field->shift;
  return RYLE_OK;
}

static ryle_status start(dialect *self, const ryle_reader_config *config) {
  ryle_header *header = &self->header;
  TRY(check_range("the length of the header", header->bytes, 1, MOST_PACKET_BYTES));
  ryle_header_field *fields[] = {&header->receiver, &header->pol, &header->channel, &header->time};
  for (int i = 0; i < COUNT_OF(fields); i++)
    TRY(check_field(FIELD_NAMES[i], fields[i], header->bytes));
  if (header->time.bits < 8)
    return FAIL(RYLE_INVALID, "the header needs a time, of 8 bits or more");
  self->time_bits = header->time.bits;

  double bits = ryle_type_bits(config->type) * (config->type & RYLE_COMPLEX ? 2 : 1);
  for (int i = 0; config->axes && i < config->axes->rank; i++)
    if (config->axes->dimensions[i].axis != RYLE_PART)
      bits *= (double)config->axes->dimensions[i].length;
  if (axis_length(config->axes, RYLE_TIME) && bits / 8 <= MOST_PACKET_BYTES)
    self->payload_bytes = (int64_t)bits / 8;
  return RYLE_OK;
}

static uint64_t field_mask(ryle_header_field field) { return UINT64_MAX >> (64 - field.bits); }

static uint64_t load_field(const uint8_t *header, int64_t count, ryle_header_field field) {
  if (!field.bytes) return 0;
  uint64_t word;
  if (field.offset + (int64_t)sizeof word <= count) { /* one load, where a loop takes 8 */
    memcpy(&word, header + field.offset, sizeof word);
    word = field.big_endian ? be64toh(word) >> (64 - 8 * field.bytes) : le64toh(word);
  } else {
    word = load_number(header + field.offset, field.bytes, field.big_endian);
  }
  return word >> field.shift & field_mask(field);
}

static packet_verdict parse(const dialect *self, const uint8_t *header, int64_t count,
                            int64_t bytes, packet_label *label) {
  const ryle_header *fields = &self->header;
  if (count < fields->bytes) return PACKET_MALFORMED;
  label->header_bytes = (int32_t)fields->bytes;
  label->payload_bytes =
      (int32_t)(self->payload_bytes || !bytes ? self->payload_bytes : bytes - fields->bytes);
  uint64_t receiver = load_field(header, count, fields->receiver);
  uint64_t pol = load_field(header, count, fields->pol);
  uint64_t channel = load_field(header, count, fields->channel);
  if ((receiver | pol | channel) >= MOST_IDS) return PACKET_MALFORMED;
  label->time = load_field(header, count, fields->time);
  label->signature = 0;
  label->ids[RYLE_RECEIVER] = (int32_t)receiver;
  label->ids[RYLE_POL] = (int32_t)pol;
  label->ids[RYLE_CHANNEL] = (int32_t)channel;
  return PACKET_SOUND;
}

static ryle_status describe(dialect *self, const first_packets *first, source *facts) {
  if (!facts->config->type)
    return FAIL(RYLE_INVALID, "custom packets need the `type` of their samples, such as ci8, and "
                              "the `axes` of a payload");
  TRY(set_coding(facts, (ryle_format){0}, 1));
  if (!facts->config->axes) facts->assumed |= RYLE_FACT_AXES;
  ryle_layout layout;
  TRY(given_axes(facts, &layout));
  return set_layout(facts, layout);
}

static ryle_status check_fits(const char *name, ryle_header_field field, int64_t count) {
  if (count == 1 || (field.bytes && (uint64_t)count - 1 <= field_mask(field))) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the header needs a %s field that holds %" PRId64, name, count - 1);
}

/* With a channel field, a packet has the channels that leave it 16 times or more. */
static ryle_status design_payload(dialect *self, packet_design *design) {
  ryle_shape shape = design->input->shape;
  ryle_type type = design->coding.type;
  int64_t bits = shape.polarizations * ryle_type_bits(type) * (type & RYLE_COMPLEX ? 2 : 1);
  int64_t samples = 8 * design->wanted_bytes / bits;
  design->channels = shape.channels;
  if (self->header.channel.bytes) {
    design->channels = largest_divisor(shape.channels, samples / 16);
    TRY(check_fits("channel", self->header.channel, shape.channels));
  }
  TRY(check_fits("receiver", self->header.receiver, shape.receivers));
  design->times = samples / design->channels;
  while (design->times * bits % 8) design->times--;
  if (!design->times) return FAIL(RYLE_INVALID, "one time of all channels does not fit a payload");
  if (!self->time_step) self->time_step = design->times;
  design->axes = "receiver,channel,time,pol";
  design->header_bytes = self->header.bytes;
  design->first_time = (uint64_t)((__int128)samples_since_epoch(self, design->input) *
                                  self->time_step / design->times);
  return RYLE_OK;
}

static void store_field(uint8_t *header, ryle_header_field field, uint64_t value) {
  if (!field.bytes) return;
  uint64_t others = load_number(header + field.offset, field.bytes, field.big_endian);
  store_number(header + field.offset, field.bytes, field.big_endian,
               others | (value & field_mask(field)) << field.shift);
}

static void write_header(const dialect *self, const packet_design *design,
                         const packet_label *label, uint8_t *header) {
  memset(header, 0, (size_t)self->header.bytes);
  store_field(header, self->header.time, label->time);
  store_field(header, self->header.receiver, (uint64_t)label->ids[RYLE_RECEIVER]);
  store_field(header, self->header.channel, (uint64_t)label->ids[RYLE_CHANNEL]);
}

const packet_format custom_packets = {.name = "custom",
                                      .start = start,
                                      .parse = parse,
                                      .describe = describe,
                                      .design = design_payload,
                                      .write = write_header};
