/* What the benchmarks of capture share: a stream of packets, and Ryle reading it. */
#ifndef RYLE_BENCH_CAPTURE_H
#define RYLE_BENCH_CAPTURE_H

#include "core/error.h"

#include <ryle/reader.h>

#include <stdlib.h>
#include <string.h>

enum { RECEIVERS = 16, HEADER_BYTES = 32, PAYLOAD_BYTES = 8192, BLOCK_PACKETS = 8 };
enum { PACKET_BYTES = HEADER_BYTES + PAYLOAD_BYTES };

static inline void write_header(uint8_t *packet, int64_t index) {
  for (int i = 0; i < 8; i++) packet[i] = (uint8_t)(index / RECEIVERS >> 8 * i);
  packet[8] = (uint8_t)(index % RECEIVERS);
}

static inline double gigabits(int64_t packets) { return 8e-9 * PAYLOAD_BYTES * (double)packets; }

/* Reads `count` packets into blocks, as a job on the CPU would, and gives how many it used. */
static inline ryle_status read_packets(const char *address, ryle_packet_config packets,
                                       int64_t count, int64_t *used) {
  ryle_header header = {.size = sizeof header};
  TRY(ryle_header_parse("bytes=32,time=0:8,receiver=8:1", &header));
  packets.size = sizeof packets;
  packets.header = &header;
  packets.timeout_seconds = 0.2;
  ryle_reader_config config = {.size = sizeof config,
                               .paths = &address,
                               .path_count = 1,
                               .type = RYLE_I8,
                               .times = count / RECEIVERS * PAYLOAD_BYTES,
                               .packets = &packets};
  ryle_reader *reader;
  TRY(ryle_reader_open(&config, &reader));
  ryle_reader_buffer buffer = {.size = sizeof buffer};
  ryle_status status = ryle_reader_plan(reader, BLOCK_PACKETS * PAYLOAD_BYTES, &buffer);
  ryle_reader_block block = {.size = sizeof block,
                             .samples = aligned_alloc(64, (size_t)buffer.sample_bytes),
                             .flags = malloc((size_t)buffer.flag_bytes + 1),
                             .times = 1};
  while (!status && block.times) status = ryle_reader_read(reader, &block);
  ryle_packet_counters counters = {.size = sizeof counters};
  if (!status) status = ryle_reader_packet_counters(reader, &counters);
  *used = counters.used;
  free(block.samples);
  free(block.flags);
  ryle_reader_close(reader);
  return status;
}

#endif
