/* Buffers for packets, in one stretch of memory that a GPU can pin.
 *
 * The first packets, whose size is not known, are copied to its start and stay there. The rest is
 * then cut into equal buffers, with their payloads aligned. */
#ifndef RYLE_NET_SOURCES_POOL_H
#define RYLE_NET_SOURCES_POOL_H

#include <ryle/packets.h>

#include <pthread.h>

typedef struct {
  uint8_t *memory;
  int64_t bytes, carved;
  int64_t packet_bytes; /* that a buffer holds; 0 until the pool is settled */
  pthread_mutex_t lock;
  void **free;
  int64_t free_count;
} packet_pool;

/* A `resident` pool has all its pages at once, since a page fault loses live packets. */
ryle_status pool_init(packet_pool *pool, int64_t bytes, bool resident);
void pool_free(packet_pool *pool);

/* Returns the number of buffers. */
int64_t pool_settle(packet_pool *pool, int64_t header_bytes, int64_t payload_bytes);

/* All of them, or none. */
bool pool_take(packet_pool *pool, void **buffers, int64_t count);

/* Copies the `present` bytes of a packet. One that is cut short, or too long, shows no header. */
bool pool_copy(packet_pool *pool, const void *data, int64_t present, int64_t bytes,
               ryle_packet *packet);

/* For a ryle_packet_source whose context starts with a pool. */
void pool_release(void *pool, int64_t queue, void *const *handles, int64_t count);
bool pool_region(void *pool, int64_t index, void **memory, int64_t *bytes);

#endif
