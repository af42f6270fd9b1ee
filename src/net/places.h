/* The places of a stream's ids, which are fixed once its first packets have been heard. */
#ifndef RYLE_NET_PLACES_H
#define RYLE_NET_PLACES_H

#include "net/stream.h"

#include <stdatomic.h>

typedef uint8_t seen_ids[PACKET_AXES][MOST_IDS];

/* The config's lists decide, and on the other axes the ids that were seen. */
ryle_status place_ids(packet_stream *stream, const ryle_packet_config *packets, seen_ids seen);

enum { CONTRADICTION = PACKET_AXES };

/* An id without a place, which one queue is watching. It starts as zeros. */
typedef struct {
  int axis; /* or CONTRADICTION */
  int32_t id;
  int64_t tick, ticks; /* the latest that had it, and how many did */
} newcomer;

typedef struct {
  _Atomic uint64_t words[MOST_IDS / 64];
} id_set;

/* Takes a sound packet that has no lane. If such packets keep coming, the stream's shape was
 * guessed wrongly, and it gives RYLE_MISLABELLED. Only a receiver whose id is above all the others
 * moves no label; it gets a warning, and joins `left_out`. */
ryle_status notice_newcomer(const packet_stream *stream, const packet_label *label, int64_t tick,
                            newcomer *suspect, id_set *left_out);

#endif
