/* The end of a pipeline: results are downloaded on a stream, and written on a thread, of their
 * own. */
#ifndef RYLE_PIPELINE_DRAIN_H
#define RYLE_PIPELINE_DRAIN_H

#include "pipeline/relay.h"
#include "pipeline/twin.h"

enum { DRAIN_MOST_SLOTS = 4 };

typedef struct {
  twin_buffer data;
  void *note; /* host memory, for what the writer must know of the data */
  ryle_event *computed, *downloaded;
} drain_slot;

typedef ryle_status drain_writer(void *context, const void *data, const void *note);

typedef struct {
  lane on, copies;
  drain_writer *write;
  void *context;
  drain_slot slots[DRAIN_MOST_SLOTS];
  relay *writer;
} drain;

ryle_status drain_init(drain *sink, lane on, int64_t data_bytes, int64_t note_bytes,
                       drain_writer *write, void *context);

/* Waits for a slot that has been written. Its data may be filled on the stream. */
ryle_status drain_reserve(drain *sink, drain_slot **slot);

/* Writes the first `bytes` of the reserved slot, once the stream has come this far. */
ryle_status drain_send(drain *sink, drain_slot *slot, int64_t bytes);

/* Writes what was sent, if `status` is RYLE_OK, and frees the drain. */
ryle_status drain_close(drain *sink, ryle_status status);

#endif
