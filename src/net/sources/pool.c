#include "net/sources/pool.h"

#include "core/error.h"
#include "core/integers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LINE = 64, PAGE = 4096 };

ryle_status pool_init(packet_pool *pool, int64_t bytes, bool resident) {
  *pool = (packet_pool){.lock = PTHREAD_MUTEX_INITIALIZER};
  bytes = round_up(bytes, PAGE);
  void *memory =
      mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return FAIL(RYLE_NO_MEMORY, "out of memory for a buffer of %.0f MB", (double)bytes / 1e6);
  madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
  pool->memory = memory;
  pool->bytes = bytes;
  for (int64_t at = 0; resident && at < bytes; at += PAGE) pool->memory[at] = 0;
  return RYLE_OK;
}

void pool_free(packet_pool *pool) {
  if (pool->memory) munmap(pool->memory, (size_t)pool->bytes);
  free((void *)pool->free);
}

int64_t pool_settle(packet_pool *pool, int64_t header_bytes, int64_t payload_bytes) {
  int64_t lead = round_up(header_bytes, LINE), pitch = lead + round_up(payload_bytes, LINE);
  int64_t count = (pool->bytes - pool->carved) / pitch;
  pool->packet_bytes = header_bytes + payload_bytes;
  pool->free = calloc((size_t)count + 1, sizeof *pool->free);
  while (pool->free && count--)
    pool->free[pool->free_count++] =
        pool->memory + pool->carved + count * pitch + lead - header_bytes;
  return pool->free_count;
}

bool pool_take(packet_pool *pool, void **buffers, int64_t count) {
  pthread_mutex_lock(&pool->lock);
  bool enough = count <= pool->free_count;
  for (int64_t i = 0; enough && i < count; i++) buffers[i] = pool->free[--pool->free_count];
  pthread_mutex_unlock(&pool->lock);
  return enough;
}

bool pool_copy(packet_pool *pool, const void *data, int64_t present, int64_t bytes,
               ryle_packet *packet) {
  *packet = (ryle_packet){.bytes = (int32_t)bytes};
  if (present < bytes || (pool->packet_bytes && bytes > pool->packet_bytes)) return true;
  void *buffer = pool->memory + pool->carved;
  if (pool->packet_bytes ? !pool_take(pool, &buffer, 1) : pool->carved + bytes > pool->bytes)
    return false;
  if (pool->packet_bytes)
    packet->handle = buffer;
  else
    pool->carved += round_up(bytes, LINE);
  packet->header = packet->data = memcpy(buffer, data, (size_t)bytes);
  packet->header_bytes = packet->bytes;
  return true;
}

void pool_release(void *context, int64_t queue, void *const *handles, int64_t count) {
  packet_pool *pool = context;
  pthread_mutex_lock(&pool->lock);
  for (int64_t i = 0; i < count; i++)
    if (handles[i]) pool->free[pool->free_count++] = handles[i];
  pthread_mutex_unlock(&pool->lock);
}

bool pool_region(void *context, int64_t index, void **memory, int64_t *bytes) {
  const packet_pool *pool = context;
  *memory = pool->memory;
  *bytes = pool->bytes;
  return index == 0;
}
