/* What the two files of the SPEAD format share. */
#ifndef RYLE_NET_FORMATS_SPEAD_H
#define RYLE_NET_FORMATS_SPEAD_H

#include "net/formats/format.h"

enum { ITEM_BYTES = 8, VALUE_BITS = 48, IMMEDIATE = 0x8000, SAMPLES_ID = 0x4300 };
enum { USUAL_HEAP_TIMES = 256 };
static const uint8_t SPEAD_MAGIC[] = {0x53, 4, 2, 6};

/* Sets the dialect's heap, for samples of so many bits, and tells whether that is a guess. */
ryle_status find_heap_shape(dialect *self, const first_packets *first, const ryle_layout *axes,
                            int64_t sample_bits);

/* Fails if a packet has descriptors that contradict a guess. */
ryle_status review_descriptors(const dialect *self, const ryle_packet *packet);

#endif
