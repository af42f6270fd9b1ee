/* A reader of packets: a source, a thread for each of its queues, the ring, and the gather. */
#ifndef RYLE_NET_CAPTURE_H
#define RYLE_NET_CAPTURE_H

#include "formats/readers/share.h"

#include <ryle/device.h>

typedef struct capture capture;

bool wants_packets(const ryle_reader_config *config);

/* Waits for the first packets. `config` is checked, and outlives the capture, which must be closed
 * even if this fails. */
ryle_status capture_open(const ryle_reader_config *config, capture **made, ryle_reader_info *info,
                         reader_share *share);
void capture_close(capture *self);

ryle_status capture_plan(capture *self, int64_t times, ryle_reader_buffer *buffer);

/* After planning: makes reads fill samples in the memory of a CPU or CUDA device, on that stream.
 * Flags stay on the host. Detach once the stream has finished, and before closing the device. */
ryle_status capture_attach(capture *self, ryle_device *device, ryle_stream stream);
void capture_detach(capture *self);

/* `blank` tells that every sample is flagged, and none was written. */
ryle_status capture_read(capture *self, ryle_reader_block *block, bool *blank);

/* Waits for the latest read's gather, and gives its buffers back. Call it before a long wait, or
 * the source runs out of buffers when it should be dropping blocks. */
ryle_status capture_settle(capture *self);

/* Ends the stream here, and warns of losses. The read that finds the end does so too. */
void capture_finish(capture *self);

ryle_packet_counters capture_packet_counters(capture *self);
ryle_reader_counters capture_counters(capture *self);

#endif
