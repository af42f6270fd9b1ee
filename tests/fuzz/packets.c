/* libFuzzer targets for packets. The input is a byte that picks a format, and then packets, each
 * behind two bytes of length. Every parser gets every packet, and the target "capture" also runs a
 * whole reader of that format on them. */
#include "net/formats/format.h"
#include "net/sources/ethernet.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_PACKETS = 512, FORMATS = 4, MOST_BLOCKS = 16 };
static const char *const names[FORMATS] = {"vdif", "spead", "lofar", "custom"};

#ifndef FORMAT
#define FORMAT "packets"
#endif

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

typedef struct {
  ryle_packet packets[MOST_PACKETS]; /* each in an allocation of its own, which ASan guards */
  int count, given;
} packet_set;

static ryle_status receive(void *context, int64_t queue, ryle_packet *packets, int64_t most,
                           int64_t *count) {
  packet_set *set = context;
  *count = set->given < set->count ? 1 : -1;
  if (*count > 0) *packets = set->packets[set->given++];
  return RYLE_OK;
}

static int64_t settle(void *context, int64_t header_bytes, int64_t payload_bytes) { return 2048; }

static void read_all(const ryle_reader_config *config) {
  ryle_reader *reader;
  ryle_reader_buffer buffer = {.size = sizeof buffer};
  if (ryle_reader_open(config, &reader)) return;
  if (!ryle_reader_plan(reader, 1024, &buffer) &&
      buffer.sample_bytes + buffer.flag_bytes < 1 << 24) {
    ryle_reader_block block = {.size = sizeof block,
                               .samples = malloc(buffer.sample_bytes),
                               .flags = malloc(buffer.flag_bytes)};
    for (int i = 0; i < MOST_BLOCKS && !ryle_reader_read(reader, &block) && block.times; i++)
      CHECK(block.first_time + block.times <= buffer.times);
    free(block.samples);
    free(block.flags);
  }
  ryle_reader_close(reader);
}

static void parse_frame(uint8_t *frame, int64_t count) {
  int64_t offset = ETHERNET_TYPE_AT;
  udp_datagram found;
  if (!take_frame_type(frame, count, &offset)) return;
  if (find_datagram(frame, count, offset, &found)) CHECK(found.offset <= count && found.bytes >= 0);
  answer_arp(frame, count, offset, 0x0a000002, (uint8_t[MAC_BYTES]){2});
}

static void try_format(packet_set *set, int format, bool whole_reader) {
  ryle_header header = {.size = sizeof header};
  CHECK(!ryle_header_parse("bytes=12,time=0:8:big,receiver=8:2,channel=10:2:0-11", &header));
  ryle_packet_source supply = {.size = sizeof supply,
                               .context = set,
                               .queues = 1,
                               .can_wait = true,
                               .receive = receive,
                               .settle = settle};
  bool custom = format == FORMATS - 1;
  ryle_packet_config packets = {.size = sizeof packets,
                                .format = names[format],
                                .header = custom ? &header : NULL,
                                .source = &supply,
                                .epoch.seconds = 1700000000};
  if (set->count % 3 == 1) {
    static const int64_t channels[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    packets.channel_ids = channels;
    packets.channel_count = COUNT_OF(channels);
  }
  ryle_layout heap = {1, {{.axis = RYLE_TIME, .length = 4}}};
  ryle_reader_config config = {.size = sizeof config,
                               .type = custom ? RYLE_CI8 : 0,
                               .axes = format == 1 && set->count % 2 ? &heap : NULL,
                               .given = RYLE_FACT_RATE,
                               .rate = 4096,
                               .packets = &packets};
  dialect headers;
  CHECK(!dialect_start(&headers, &packets, &config, 0));
  for (int i = 0; i < set->count; i++) {
    packet_label label;
    headers.heap.is_guess = true; /* so that descriptors are read */
    if (headers.format->review) headers.format->review(&headers, &set->packets[i]);
    if (read_label(&headers, &set->packets[i], &label) != PACKET_SOUND) continue;
    CHECK(label.header_bytes > 0 &&
          label.header_bytes + label.payload_bytes == set->packets[i].bytes);
    for (int axis = 0; axis < PACKET_AXES; axis++)
      CHECK(label.ids[axis] >= 0 && label.ids[axis] < MOST_IDS);
  }
  if (whole_reader) read_all(&config);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  if (!count) return 0;
  packet_set set = {0};
  for (size_t at = 1; at + 2 <= count && set.count < MOST_PACKETS;) {
    int32_t length = (int32_t)min64(big_16(bytes + at), (int64_t)(count - at - 2));
    void *copy = memcpy(malloc((size_t)length), bytes + at + 2, (size_t)length);
    set.packets[set.count++] = (ryle_packet){copy, copy, copy, length, length};
    at += 2 + (size_t)length;
  }
  for (int format = 0; format < FORMATS; format++)
    try_format(&set, format, !strcmp(FORMAT, "capture") && bytes[0] % FORMATS == format);
  for (int i = 0; i < set.count; i++) {
    parse_frame(set.packets[i].handle, set.packets[i].bytes);
    free(set.packets[i].handle);
  }
  return 0;
}
