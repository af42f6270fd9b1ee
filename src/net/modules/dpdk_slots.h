/* Room for small packets. A card's buffers must all take the longest frame, so a backlog of small
 * packets is copied into slots of their own size, which are cut from some of those buffers. */
#ifndef RYLE_NET_MODULES_DPDK_SLOTS_H
#define RYLE_NET_MODULES_DPDK_SLOTS_H

#include <ryle/packets.h>

#include <rte_mbuf.h>
#include <rte_spinlock.h>

typedef struct {
  char *next, *end; /* what is left of the buffer that the first packets are being packed into */
  int64_t packed_buffers;
  int64_t slot_bytes, free_count;
  char **free;
  rte_spinlock_t lock;
} slot_store;

/* Before the size of the packets is known: moves a small one, for good, next to the one before. */
void pack_first_packet(slot_store *slots, struct rte_mempool *frames, ryle_packet *packet);

/* Cuts up to `buffers` into slots, if each gives two or more. It returns how many it took. */
int64_t cut_slots(slot_store *slots, struct rte_mempool *frames, int64_t buffers,
                  int64_t packet_bytes);

/* Moves the packets that fit into slots, while there are any. */
void move_to_slots(slot_store *slots, ryle_packet *packets, int64_t count);

/* Takes back packets wherever they lie, and returns how many were still in the card's buffers. */
int64_t release_packets(slot_store *slots, void *const *handles, int64_t count);

/* The handle of a packet in a slot is the address after the slot's first byte, and so odd. */
static inline bool is_in_frame(const void *handle) { return handle && !((uintptr_t)handle & 1); }

#endif
