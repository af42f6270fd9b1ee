/* The source of a pipeline: a reader's blocks, on a device.
 *
 * The caller's thread reads and starts the uploads, so that it is the one that a signal wakes from
 * a blocked read. A second thread runs the stages. Packets are not uploaded: the device gathers
 * them. */
#ifndef RYLE_PIPELINE_FEED_H
#define RYLE_PIPELINE_FEED_H

#include "pipeline/twin.h"
#include "source/reader.h"

#include <ryle/pipeline.h>

#include <stdatomic.h>

enum { FEED_SLOTS = 3 }; /* one being read, one uploaded and one in use */

typedef struct {
  twin_buffer samples, flags;
  ryle_event *uploaded, *consumed;
  flow_block block;
} feed_slot;

typedef struct {
  const ryle_job *job;
  ryle_team *team;
  bool gathers;            /* the reader fills the device's memory itself */
  atomic_bool device_only; /* no stage needs host_samples any more */
  lane on, copies;
  flow_format output;
  consumer next;
  feed_slot slots[FEED_SLOTS];
  int64_t times; /* read so far */
  bool stopped;  /* by the job's progress function */
} feed;

/* The job's reader is planned for blocks of about `times`. */
ryle_status feed_init(feed *source, const ryle_job *job, lane on, int64_t times);
void feed_free(feed *source);

/* Returns when `next` has taken every block. Its work may still be in the stream. */
ryle_status feed_run(feed *source, consumer next);

#endif
