#include "net/intake.h"

#include "core/clock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const double MONITOR_SECONDS = 0.1;

/* Every sender should have been heard by then. A gap in the receivers' ids suggests that one is
 * late, and gets longer. */
static const double LISTENING_SECONDS = 0.25, GAP_SECONDS = 3;

enum { MOST_QUEUES = 1024, PACKET_OVERHEAD_BYTES = 128 };

bool intake_monitor_is_due(intake *self) {
  double now = clock_seconds();
  if (!self->config.monitor || now - self->polled_at < MONITOR_SECONDS) return false;
  self->polled_at = now;
  return true;
}

bool intake_ask_monitor(const intake *self, ryle_packet_counters counters) {
  counters.size = sizeof counters;
  return !self->config.monitor || self->config.monitor(self->config.context, &counters);
}

typedef struct {
  ryle_packet_counters counters;
  int64_t sound, open_queues;
  double first_heard, last_heard;
  uint8_t receivers[MOST_IDS]; /* how often each id was heard, up to twice */
  int64_t receiver_count, least_receiver, last_receiver;
} hearing;

/* Once may be a damaged header. */
static void note_receiver(hearing *heard, int32_t id) {
  if (heard->receivers[id] == 2 || ++heard->receivers[id] < 2) return;
  heard->least_receiver = heard->receiver_count ? min64(heard->least_receiver, id) : id;
  heard->last_receiver = max64(heard->last_receiver, id);
  heard->receiver_count++;
}

static ryle_status listen_to_queue(intake *self, int64_t queue, const dialect *dialects,
                                   hearing *heard) {
  packet_list *list = &self->first[queue];
  ryle_packet burst[BURST_PACKETS];
  int64_t count;
  TRY(self->source.receive(self->source.context, queue, burst, BURST_PACKETS, &count));
  self->workers[queue].ended = count < 0;
  heard->open_queues -= count < 0;
  if (count <= 0) return RYLE_OK;
  ryle_packet *longer =
      realloc(list->packets, (size_t)round_up(list->count + count, 4096) * sizeof *longer);
  if (!longer) return OUT_OF_MEMORY();
  list->packets = longer;
  heard->last_heard = clock_seconds();
  if (!heard->sound) heard->first_heard = heard->last_heard;
  for (int64_t i = 0; i < count; i++) {
    list->packets[list->count++] = burst[i];
    heard->counters.received++;
    heard->counters.bytes += burst[i].bytes;
    packet_label label;
    if (!is_sound_in_any(dialects, &burst[i], &label)) continue;
    heard->sound++;
    note_receiver(heard, label.ids[RYLE_RECEIVER]);
  }
  return RYLE_OK;
}

static bool has_gap(const intake *self, const hearing *heard) {
  return !self->config.receiver_ids && heard->receiver_count &&
         heard->last_receiver - heard->least_receiver >= heard->receiver_count;
}

static bool has_heard_enough(const intake *self, const hearing *heard) {
  int64_t held = heard->counters.bytes + heard->counters.received * PACKET_OVERHEAD_BYTES;
  if (!heard->open_queues || held >= self->config.buffer_bytes / 8) return true;
  if (self->source.can_wait) return false;
  double now = clock_seconds(), timeout = self->config.timeout_seconds;
  if (timeout && now - heard->last_heard > timeout) return true;
  return heard->sound > 1 &&
         now - heard->first_heard > (has_gap(self, heard) ? GAP_SECONDS : LISTENING_SECONDS);
}

ryle_status intake_listen(intake *self, const dialect *dialects) {
  int64_t queues = self->source.queues;
  TRY(check_range("the number of queues", queues, 1, MOST_QUEUES));
  self->first = calloc((size_t)queues, sizeof *self->first);
  self->workers = calloc((size_t)queues, sizeof *self->workers);
  if (!self->first || !self->workers) return OUT_OF_MEMORY();
  hearing heard = {.open_queues = queues, .last_heard = clock_seconds()};
  while (!has_heard_enough(self, &heard)) {
    if (intake_monitor_is_due(self) && !intake_ask_monitor(self, heard.counters))
      return heard.sound ? RYLE_OK : FAIL(RYLE_IO_FAILED, "stopped before any samples came");
    int64_t before = heard.counters.received;
    for (int64_t queue = 0; queue < queues; queue++)
      if (!self->workers[queue].ended) TRY(listen_to_queue(self, queue, dialects, &heard));
    if (heard.counters.received == before) sleep_seconds(1e-4);
  }
  if (has_gap(self, &heard) && !self->source.can_wait)
    ryle_warn("only %" PRId64 " of the receiver ids from %" PRId64 " to %" PRId64 " were heard; "
              "the job will fail if another of them starts, unless `receiver_ids` lists them",
              heard.receiver_count, heard.least_receiver, heard.last_receiver);
  if (heard.counters.received || self->source.can_wait) return RYLE_OK;
  return FAIL(RYLE_IO_FAILED, "no packets came in %g s", self->config.timeout_seconds);
}

static ryle_status serve_queue(intake *self, int64_t index) {
  packet_ring *ring = self->ring;
  ring_queue *queue = &ring->queues[index];
  const packet_list *first = &self->first[index];
  for (int64_t done = 0; done < first->count; done += BURST_PACKETS)
    TRY(ring_file(ring, queue, first->packets + done, min64(first->count - done, BURST_PACKETS),
                  0));
  while (!self->workers[index].ended && !ring->stopping &&
         queue->passed - ring->window < ring->end) {
    ryle_packet burst[BURST_PACKETS];
    int64_t count, newest = ring->newest;
    TRY(self->source.receive(self->source.context, index, burst, BURST_PACKETS, &count));
    if (count < 0) break;
    TRY(ring_file(ring, queue, burst, count, newest));
  }
  return RYLE_OK;
}

static void *work(void *argument) {
  worker *one = argument;
  intake *self = one->owner;
  int64_t index = one - self->workers;
  one->status = serve_queue(self, index);
  if (one->status) snprintf(one->message, sizeof one->message, "%s", ryle_error());
  ring_end_queue(self->ring, &self->ring->queues[index]);
  return NULL;
}

ryle_status intake_start(intake *self, packet_ring *ring) {
  self->ring = ring;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  int error = 0;
  for (worker *one = self->workers; !error && one < self->workers + self->source.queues; one++) {
    one->owner = self;
    error = pthread_create(&one->thread, NULL, work, one);
    one->running = !error;
    if (one->running) pthread_setname_np(one->thread, "ryle-capture");
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error ? FAIL(RYLE_NO_MEMORY, "out of memory, or of threads: %s", strerror(error))
               : RYLE_OK;
}

ryle_status intake_status(const intake *self) {
  for (int64_t i = 0; i < self->source.queues; i++)
    if (self->ring->queues[i].ended && self->workers[i].status)
      return FAIL(self->workers[i].status, "%s", self->workers[i].message);
  return RYLE_OK;
}

void intake_stop(intake *self) {
  if (!self->ring) return;
  ring_stop(self->ring);
  for (worker *one = self->workers; one < self->workers + self->source.queues; one++) {
    if (one->running) pthread_join(one->thread, NULL);
    one->running = false;
  }
}

void intake_free(intake *self) {
  intake_stop(self);
  for (int64_t i = 0; self->first && i < self->source.queues; i++) free(self->first[i].packets);
  free(self->first);
  free(self->workers);
  if (self->source.close) self->source.close(self->source.context);
}
