#include "pipeline/drain.h"

#include <stdlib.h>

/* Two slots overlap everything; more smooth out the threads' wake-ups on small results. */
static const int64_t SMALL_BYTES = 4 << 20;
/* A result that takes more of the device's memory gets one slot, so nothing overlaps it. */
static const double MOST_SHARE = 0.4;

static ryle_status write_slot(void *context, int index) {
  drain *sink = context;
  const drain_slot *slot = &sink->slots[index];
  TRY(ryle_event_finish(sink->on.device, slot->downloaded));
  return sink->write(sink->context, slot->data.host, slot->note);
}

ryle_status drain_init(drain *sink, lane on, int64_t data_bytes, int64_t note_bytes,
                       drain_writer *write, void *context) {
  *sink = (drain){.on = on, .copies.device = on.device, .write = write, .context = context};
  bool two_fit = (double)data_bytes <= MOST_SHARE * (double)device_facts(on.device).memory_bytes;
  int slots = data_bytes <= SMALL_BYTES ? DRAIN_MOST_SLOTS : two_fit ? 2 : 1;
  TRY(ryle_stream_create(on.device, &sink->copies.stream));
  for (drain_slot *slot = sink->slots; slot < sink->slots + slots; slot++) {
    TRY(twin_alloc(on.device, data_bytes, &slot->data));
    TRY(ryle_event_create(on.device, &slot->computed));
    TRY(ryle_event_create(on.device, &slot->downloaded));
    slot->note = calloc(1, (size_t)note_bytes);
    if (!slot->note) return OUT_OF_MEMORY();
  }
  return relay_start(slots, write_slot, sink, &sink->writer);
}

ryle_status drain_reserve(drain *sink, drain_slot **slot) {
  int index;
  TRY(relay_reserve(sink->writer, &index));
  *slot = &sink->slots[index];
  return RYLE_OK;
}

ryle_status drain_send(drain *sink, drain_slot *slot, int64_t bytes) {
  ryle_device *device = sink->on.device;
  TRY(ryle_event_record(device, sink->on.stream, slot->computed));
  TRY(ryle_stream_await(device, sink->copies.stream, slot->computed));
  TRY(twin_download(sink->copies, slot->data, bytes));
  TRY(ryle_event_record(device, sink->copies.stream, slot->downloaded));
  relay_send(sink->writer);
  return RYLE_OK;
}

ryle_status drain_close(drain *sink, ryle_status status) {
  ryle_device *device = sink->on.device;
  status = relay_finish(sink->writer, status);
  if (sink->on.stream) ryle_stream_finish(device, sink->on.stream);
  lane_close(sink->copies);
  for (drain_slot *slot = sink->slots; slot < sink->slots + DRAIN_MOST_SLOTS; slot++) {
    twin_free(device, slot->data);
    ryle_event_destroy(device, slot->computed);
    ryle_event_destroy(device, slot->downloaded);
    free(slot->note);
  }
  return status;
}
