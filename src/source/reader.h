/* What a pipeline asks of a reader beyond ryle/reader.h, whatever its kind of source. */
#ifndef RYLE_SOURCE_READER_H
#define RYLE_SOURCE_READER_H

#include "source/share.h"

#include <ryle/device.h>

const reader_share *reader_share_of(const ryle_reader *reader);

/* The centre of a channel of the selection. */
static inline double recorded_frequency(const ryle_reader_info *info, int64_t channel) {
  if (info->frequencies) return info->frequencies[channel];
  double place = (double)channel - 0.5 * (double)(info->shape.channels - 1);
  return info->frequency + place * info->channel_spacing;
}

/* Whether reads can fill the memory of a CPU or CUDA device themselves, and so need no upload. */
bool reader_fills_devices(const ryle_reader *reader);

/* After planning: makes such a reader put samples in the device's memory, on that stream. Flags
 * stay on the host. Detach once the stream has finished, and before closing the device. */
ryle_status reader_attach(ryle_reader *reader, ryle_device *device, ryle_stream stream);
void reader_detach(ryle_reader *reader);

/* As ryle_reader_read. `blank` tells that every sample is flagged, and none was written. */
ryle_status reader_read(ryle_reader *reader, ryle_reader_block *block, bool *blank);

/* Waits until the device has the latest read's samples, and gives their buffers back. Call it
 * before a long wait, or a live source runs out of buffers when it should be dropping blocks. */
ryle_status reader_settle(ryle_reader *reader);

/* Ends a live stream here, and warns of its losses. The read that finds the end does so too. */
void reader_finish(ryle_reader *reader);

#endif
