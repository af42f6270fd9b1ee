/* The shape of a SPEAD heap, [channel][time][pol]. Its packets tell only its bytes, and MeerKAT's
 * F-engines put from 32 to 1,024 spectra in one. */
#include "net/formats/spead.h"

#include <stdlib.h>

enum { DESCRIBED_ID = 0x14, SHAPE_ID = 0x12, PAYLOAD_BYTES_ID = 4, DIMENSION_BYTES = 7 };

/* A descriptor is itself a SPEAD packet, whose items lie one after another in its payload. */
static bool read_descriptor(const uint8_t *packet, int64_t count, heap_shape *shape) {
  int64_t end = ITEM_BYTES * (1 + (int64_t)load_number(packet + 6, 2, true));
  int64_t described = 0, start = -1, stop = -1, payload = 0;
  for (int64_t at = ITEM_BYTES; at < end && end <= count; at += ITEM_BYTES) {
    uint64_t id = load_number(packet + at, 2, true);
    int64_t value = (int64_t)load_number(packet + at + 2, 6, true);
    if (id == (IMMEDIATE | DESCRIBED_ID)) described = value;
    if (id == (IMMEDIATE | PAYLOAD_BYTES_ID)) payload = value;
    if (start >= 0 && stop < 0 && id && id < IMMEDIATE) stop = value;
    if (id == SHAPE_ID) start = value;
  }
  if (stop < 0) stop = payload;
  int64_t rank = (stop - start) / DIMENSION_BYTES, lengths[3];
  if (described != SAMPLES_ID || start < 0 || end + stop > count || rank < 3 || rank > 4)
    return false;
  for (int i = 0; i < COUNT_OF(lengths); i++) {
    lengths[i] = (int64_t)load_number(packet + end + start + i * DIMENSION_BYTES + 1, 6, true);
    if (lengths[i] < 1 || lengths[i] > MOST_IDS) return false;
  }
  *shape = (heap_shape){.channels = lengths[0], .times = lengths[1], .pols = lengths[2]};
  return true;
}

/* Packets after a heap's first have no pointers to its descriptors, so they are searched for. */
static bool find_descriptor(const dialect *self, const ryle_packet *packet, heap_shape *shape) {
  packet_label label;
  if (read_label(self, packet, &label) != PACKET_WITHOUT_SAMPLES) return false;
  const uint8_t *bytes = packet->header;
  for (int64_t at = label.header_bytes; at + ITEM_BYTES <= packet->header_bytes; at++)
    if (!memcmp(bytes + at, SPEAD_MAGIC, sizeof SPEAD_MAGIC) &&
        read_descriptor(bytes + at, packet->header_bytes - at, shape))
      return true;
  return false;
}

ryle_status review_descriptors(const dialect *self, const ryle_packet *packet) {
  heap_shape told;
  if (!self->heap.is_guess || !find_descriptor(self, packet, &told) ||
      (told.times == self->heap.times && told.pols == self->heap.pols))
    return RYLE_OK;
  return FAIL(RYLE_MISLABELLED,
              "the heaps were taken to have %" PRId64
              " spectra, but descriptors have now come that "
              "say otherwise; give `axes` as time=%" PRId64 ",pol=%" PRId64,
              self->heap.times, told.times, told.pols);
}

/* Each heap tells its first channel, so neighbouring heaps tell their width. */
typedef struct {
  int64_t count, first, least_gap, least_gaps, time_step;
} heap_census;

static heap_census count_heaps(const dialect *self, const first_packets *first) {
  heap_census found = {.time_step = self->time_step};
  uint8_t seen[MOST_IDS] = {0};
  for (int64_t i = 0; i < first->count; i++) {
    packet_label label;
    if (read_label(self, first->packets[i], &label) != PACKET_SOUND ||
        label.signature != first->label.signature)
      continue;
    seen[label.ids[RYLE_CHANNEL]] += seen[label.ids[RYLE_CHANNEL]] < 2;
    int64_t apart = llabs(time_between(self, label.time, first->label.time));
    if (apart && (!found.time_step || apart < found.time_step)) found.time_step = apart;
  }
  for (int64_t id = 0, before = 0; id < MOST_IDS; id++) {
    if (seen[id] < 2) continue; /* once may be a damaged header */
    if (!found.count++) {
      found.first = before = id;
      continue;
    }
    if (!found.least_gap || id - before < found.least_gap) found.least_gaps = 0;
    if (!found.least_gaps) found.least_gap = id - before;
    found.least_gaps += id - before == found.least_gap;
    before = id;
  }
  return found;
}

/* Two heaps may have a third between them, so they can only confirm the usual number. */
static bool guess_times(dialect *self, const first_packets *first, int64_t spectrum_bits) {
  heap_census heaps = count_heaps(self, first);
  int64_t bytes = (int64_t)first->label.signature, values = 8 * bytes / spectrum_bits;
  self->heap.is_guess = true;
  self->heap.first_channel = heaps.first;
  if (heaps.count == 1 && !heaps.first && 2 * heaps.time_step == bytes) {
    self->heap.times = USUAL_HEAP_TIMES; /* one heap is the whole band, as ryle_send makes it */
    return true;
  }
  if (heaps.count < 2 || values % heaps.least_gap) return false;
  self->heap.times = values / heaps.least_gap;
  return heaps.least_gaps > 1 || self->heap.times == USUAL_HEAP_TIMES;
}

ryle_status find_heap_shape(dialect *self, const first_packets *first, const ryle_layout *axes,
                            int64_t sample_bits) {
  heap_shape *heap = &self->heap, told = {.pols = 2};
  for (int64_t i = 0; i < first->count && !told.times; i++)
    find_descriptor(self, first->packets[i], &told);
  int64_t times = axis_length(axes, RYLE_TIME), pols = axis_length(axes, RYLE_POL);
  int64_t heap_bits = 8 * (int64_t)first->label.signature;
  TRY(check_range("the polarisations of a heap", heap->pols = pols ? pols : told.pols, 1, 2));
  if (!times && told.times && told.channels * told.times * told.pols * sample_bits != heap_bits)
    return FAIL(RYLE_BAD_DATA,
                "the descriptors give a heap %" PRId64 " channels and %" PRId64 " spectra, which "
                "is not its %" PRId64 " bytes; `type` gives the type of the samples",
                told.channels, told.times, heap_bits / 8);
  heap->times = times ? times : told.times;
  if (!heap->times && !guess_times(self, first, heap->pols * sample_bits))
    return FAIL(RYLE_INVALID,
                "the first packets have no descriptors, and do not tell the spectra in a heap; "
                "give `axes` as time=N. MeerKAT's katgpucbf has 2^20 / all channels, and its "
                "older F-engines 256");
  TRY(check_range("the times of a heap", heap->times, 1, MOST_PACKET_BYTES));
  int64_t channel_bits = heap->times * heap->pols * sample_bits;
  if (channel_bits % 8 || 8 * first->label.payload_bytes % channel_bits)
    return FAIL(RYLE_BAD_DATA,
                "SPEAD payloads of %d bytes are not whole channels of %" PRId64
                " times; `axes` time=N gives the spectra of a heap",
                first->label.payload_bytes, heap->times);
  self->channel_bytes = channel_bits / 8;
  heap->channels = heap_bits / channel_bits;
  return RYLE_OK;
}
