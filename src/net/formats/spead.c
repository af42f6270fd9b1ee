/* SPEAD 64-48, as MeerKAT's F-engines send it. A heap is one antenna's [channel][time][pol], and
 * each of its packets has whole channels and repeats the heap's items. */
#include "net/formats/spead.h"

typedef enum { HEAP, HEAP_BYTES, OFFSET, PAYLOAD_BYTES, TIME, ENGINE, CHANNEL, RAW, ITEMS } item;
static const unsigned ITEM_IDS[ITEMS] = {1, 2, 3, 4, 0x1600, 0x4101, 0x4103, SAMPLES_ID};

static ryle_status start(dialect *self, const ryle_reader_config *config) {
  self->time_bits = VALUE_BITS;
  return RYLE_OK;
}

static packet_verdict parse(const dialect *self, const uint8_t *header, int64_t count,
                            int64_t bytes, packet_label *label) {
  if (count < ITEM_BYTES || memcmp(header, SPEAD_MAGIC, sizeof SPEAD_MAGIC) != 0)
    return PACKET_MALFORMED;
  int64_t end = ITEM_BYTES * (1 + (int64_t)load_number(header + 6, 2, true)), values[ITEMS];
  if (end > count) return PACKET_MALFORMED;
  for (int i = 0; i < ITEMS; i++) values[i] = -1;
  for (int64_t at = ITEM_BYTES; at < end; at += ITEM_BYTES) {
    uint64_t pointer = load_number(header + at, ITEM_BYTES, true);
    for (int i = 0; i < RAW; i++)
      if (pointer >> VALUE_BITS == (IMMEDIATE | ITEM_IDS[i]))
        values[i] = (int64_t)(pointer << 16 >> 16);
  }
  if (values[PAYLOAD_BYTES] < 0 || values[PAYLOAD_BYTES] > MOST_PACKET_BYTES)
    return PACKET_MALFORMED;
  label->header_bytes = (int32_t)end;
  label->payload_bytes = (int32_t)values[PAYLOAD_BYTES];
  if (values[TIME] < 0 || values[ENGINE] < 0 || values[CHANNEL] < 0) return PACKET_WITHOUT_SAMPLES;

  int64_t channel = values[CHANNEL];
  if (values[OFFSET] < 0 || values[OFFSET] + values[PAYLOAD_BYTES] > values[HEAP_BYTES] ||
      (self->channel_bytes && values[OFFSET] % self->channel_bytes))
    return PACKET_MALFORMED;
  if (self->channel_bytes) channel += values[OFFSET] / self->channel_bytes;
  if (values[ENGINE] >= MOST_IDS || channel >= MOST_IDS) return PACKET_MALFORMED;
  const heap_shape *heap = &self->heap;
  label->contradicts =
      heap->is_guess && heap->channels && (values[CHANNEL] - heap->first_channel) % heap->channels;
  label->time = (uint64_t)values[TIME];
  label->signature = (uint64_t)values[HEAP_BYTES];
  label->ids[RYLE_RECEIVER] = (int32_t)values[ENGINE];
  label->ids[RYLE_POL] = 0;
  label->ids[RYLE_CHANNEL] = (int32_t)channel;
  return PACKET_SOUND;
}

/* The axes are those of one channel. */
static ryle_status describe(dialect *self, const first_packets *first, source *facts) {
  TRY(set_coding(facts, (ryle_format){.type = RYLE_CI8}, 1));
  int64_t bits = stored_bits(facts) * (facts->coding.type & RYLE_COMPLEX ? 2 : 1);
  TRY(find_heap_shape(self, first, facts->config->axes, bits));
  if (self->heap.is_guess) facts->assumed |= RYLE_FACT_AXES;
  int64_t channels = first->label.payload_bytes / self->channel_bytes;
  return set_layout(facts, (ryle_layout){3,
                                         {{.axis = RYLE_CHANNEL, .length = channels},
                                          {.axis = RYLE_TIME},
                                          {.axis = RYLE_POL, .length = self->heap.pols}}});
}

/* A heap has all channels. The time counts the samples of a digitiser with as many channels. */
static ryle_status design_heaps(dialect *self, packet_design *design) {
  ryle_shape shape = design->input->shape;
  if (!(design->coding.type & RYLE_COMPLEX))
    return FAIL(RYLE_INVALID, "SPEAD heaps hold complex samples");
  TRY(check_range("in SPEAD, channels", shape.channels, 1, MOST_IDS));
  design->coding = (ryle_format){.type = RYLE_CI8};
  self->channel_bytes = 2 * shape.polarizations * USUAL_HEAP_TIMES;
  if (!self->time_step) self->time_step = 2 * shape.channels * USUAL_HEAP_TIMES;
  design->axes = "receiver,channel,time,pol";
  design->times = USUAL_HEAP_TIMES;
  design->channels = largest_divisor(shape.channels, design->wanted_bytes / self->channel_bytes);
  design->header_bytes = ITEM_BYTES * (1 + ITEMS);
  __int128 first =
      (__int128)samples_since_epoch(self, design->input) * self->time_step / USUAL_HEAP_TIMES;
  design->first_time = (uint64_t)first;
  if (first >= 0 && first >> VALUE_BITS == 0) return RYLE_OK;
  return FAIL(RYLE_INVALID, "SPEAD's time has 48 bits, so the epoch must be %s the start",
              first < 0 ? "before" : "nearer to");
}

static void write_header(const dialect *self, const packet_design *design,
                         const packet_label *label, uint8_t *header) {
  ryle_shape shape = design->input->shape;
  uint64_t engine = (uint64_t)label->ids[RYLE_RECEIVER];
  uint64_t heap = (label->time - design->first_time) / self->time_step * shape.receivers + engine;
  const uint64_t values[ITEMS] = {[HEAP] = heap + 1,
                                  [HEAP_BYTES] = shape.channels * self->channel_bytes,
                                  [OFFSET] = label->ids[RYLE_CHANNEL] * self->channel_bytes,
                                  [PAYLOAD_BYTES] = (uint64_t)label->payload_bytes,
                                  [TIME] = label->time,
                                  [ENGINE] = engine};
  memcpy(header, SPEAD_MAGIC, sizeof SPEAD_MAGIC);
  store_number(header + sizeof SPEAD_MAGIC, 4, true, ITEMS);
  for (int i = 0; i < ITEMS; i++) {
    header += ITEM_BYTES;
    store_number(header, 2, true, ITEM_IDS[i] | (i == RAW ? 0 : IMMEDIATE));
    store_number(header + 2, 6, true, values[i]);
  }
}

const packet_format spead_packets = {
    .name = "spead",
    .channel_ids = COUNT_CHANNELS,
    .contradiction =
        "heaps have come that start between those of the first packets, so these have "
        "fewer channels than it seemed; give `axes` as time=N, for the spectra in a heap",
    .start = start,
    .parse = parse,
    .describe = describe,
    .review = review_descriptors,
    .design = design_heaps,
    .write = write_header};
