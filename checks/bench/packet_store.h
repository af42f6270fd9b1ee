/* A source of packets that have all landed already, as if a network card had put them there.
 *
 * Every packet has a header of its own, in host memory. The payloads are random, lie scattered in
 * host or device memory behind the length of a frame's headers, and recur after `period` packets of
 * a receiver. */
#ifndef RYLE_CHECKS_BENCH_PACKET_STORE_H
#define RYLE_CHECKS_BENCH_PACKET_STORE_H

#include <ryle/device.h>
#include <ryle/packets.h>

enum { STORE_MOST_QUEUES = 64 };

typedef struct {
  /* The request. */
  int64_t receivers, payload_bytes, period, length; /* the last two in packets of a receiver */
  int64_t queues, in_gpu;

  ryle_device *device;
  ryle_header header;
  uint8_t *headers, *buffers;
  void *device_buffers;
  int64_t pitch, *places; /* [period][receiver]: each payload's buffer */
  struct {
    _Alignas(128) int64_t tick;
    int64_t receiver;
  } next[STORE_MOST_QUEUES];
} packet_store;

/* Call packet_store_free whatever the outcome. */
ryle_status packet_store_init(packet_store *store, ryle_device *device, ryle_packet_source *source);
void packet_store_free(packet_store *store);

/* In host memory. */
const uint8_t *packet_store_payload(const packet_store *store, int64_t tick, int64_t receiver);

#endif
