#include "net/modules/dpdk_slots.h"

#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { LINE = 64, BATCH = 64 };

static int64_t frame_room(struct rte_mempool *frames) {
  return rte_pktmbuf_data_room_size(frames) / LINE * LINE;
}

/* A packet that shows no header has nothing to move. */
static void move_packet(ryle_packet *packet, char *to, void *handle) {
  memcpy(to, packet->data, (size_t)packet->header_bytes);
  rte_pktmbuf_free(packet->handle);
  packet->header = packet->data = to;
  packet->handle = handle;
}

void pack_first_packet(slot_store *slots, struct rte_mempool *frames, ryle_packet *packet) {
  int64_t bytes = round_up(max64(packet->header_bytes, 1), LINE), room = frame_room(frames);
  if (2 * bytes > room) return;
  if (slots->end - slots->next < bytes) {
    struct rte_mbuf *fresh = rte_pktmbuf_alloc(frames);
    if (!fresh) return;
    slots->packed_buffers++;
    slots->next = fresh->buf_addr;
    slots->end = slots->next + room;
  }
  move_packet(packet, slots->next, NULL);
  slots->next += bytes;
}

int64_t cut_slots(slot_store *slots, struct rte_mempool *frames, int64_t buffers,
                  int64_t packet_bytes) {
  int64_t bytes = round_up(packet_bytes, LINE), each = frame_room(frames) / bytes, taken = 0;
  if (each < 2 || buffers < 1) return 0;
  slots->free = calloc((size_t)(buffers * each), sizeof *slots->free);
  slots->slot_bytes = bytes;
  for (struct rte_mbuf *fresh; slots->free && taken < buffers; taken++) {
    fresh = rte_pktmbuf_alloc(frames);
    if (!fresh) break;
    for (int64_t i = 0; i < each; i++)
      slots->free[slots->free_count++] = (char *)fresh->buf_addr + i * bytes;
  }
  return taken;
}

void move_to_slots(slot_store *slots, ryle_packet *packets, int64_t count) {
  for (int64_t first = 0; first < count; first += BATCH) {
    char *taken[BATCH] = {0};
    int64_t batch = min64(count - first, BATCH);
    rte_spinlock_lock(&slots->lock);
    for (int64_t i = 0; i < batch && slots->free_count; i++)
      if (packets[first + i].header_bytes <= slots->slot_bytes)
        taken[i] = slots->free[--slots->free_count];
    rte_spinlock_unlock(&slots->lock);
    for (int64_t i = 0; i < batch; i++)
      if (taken[i]) move_packet(&packets[first + i], taken[i], taken[i] + 1);
  }
}

int64_t release_packets(slot_store *slots, void *const *handles, int64_t count) {
  int64_t in_frames = 0;
  for (int64_t i = 0; i < count; i++) in_frames += is_in_frame(handles[i]);
  if (in_frames == count) {
    rte_pktmbuf_free_bulk((struct rte_mbuf **)handles, (unsigned)count);
    return count;
  }
  rte_spinlock_lock(&slots->lock);
  for (int64_t i = 0; i < count; i++)
    if ((uintptr_t)handles[i] & 1) slots->free[slots->free_count++] = (char *)handles[i] - 1;
  rte_spinlock_unlock(&slots->lock);
  for (int64_t i = 0; i < count; i++)
    if (is_in_frame(handles[i])) rte_pktmbuf_free(handles[i]);
  return in_frames;
}
