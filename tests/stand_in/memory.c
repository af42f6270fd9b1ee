/* Memory. A device address is a range that the host cannot touch, and its bytes lie elsewhere. */
#include "stand_in.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A context takes about this much of a card for itself. */
static const size_t CONTEXT_BYTES = 300 << 20;

typedef enum { ON_DEVICE, PINNED, REGISTERED } memory_kind;

typedef struct allocation {
  struct allocation *next;
  memory_kind kind;
  gpu *owner;
  char *host, *device;
  size_t bytes;
} allocation;

static allocation *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static char *map(size_t bytes, int protection) {
  char *range = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) abort();
  return range;
}

/* A copy of the allocation that holds an address of the host or the device; else all zeros. */
static allocation find(const void *address, bool of_host) {
  allocation found = {0};
  pthread_mutex_lock(&lock);
  for (const allocation *each = allocations; each && !found.bytes; each = each->next)
    if ((uintptr_t)address - (uintptr_t)(of_host ? each->host : each->device) < each->bytes)
      found = *each;
  pthread_mutex_unlock(&lock);
  return found;
}

static int add(memory_kind kind, void **memory, size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes, INVALID_VALUE, "an allocation has no bytes");
  gpu *owner = current_gpu();
  allocation *made = malloc(sizeof *made);
  size_t room = ((size_t)owner->card->memory_mib << 20) - CONTEXT_BYTES;
  pthread_mutex_lock(&lock);
  bool fits = made && (kind != ON_DEVICE || bytes <= room - owner->used_bytes);
  if (fits) {
    char *host = kind == REGISTERED ? *memory : map(bytes, PROT_READ | PROT_WRITE);
    bool apart = kind == ON_DEVICE || (kind == REGISTERED && owner->card->maps_elsewhere);
    *made =
        (allocation){allocations, kind, owner, host, apart ? map(bytes, PROT_NONE) : host, bytes};
    allocations = made;
    *memory = made->device;
    if (kind == ON_DEVICE) owner->used_bytes += bytes;
  } else {
    free(made);
  }
  pthread_mutex_unlock(&lock);
  return fits ? 0 : OUT_OF_MEMORY;
}

static int take_away(memory_kind kind, const char *memory) {
  REQUIRE_CONTEXT();
  pthread_mutex_lock(&lock);
  allocation **link = &allocations;
  while (*link && (kind == ON_DEVICE ? (*link)->device : (*link)->host) != memory)
    link = &(*link)->next;
  allocation *gone = *link && (*link)->kind == kind ? *link : NULL;
  if (gone) *link = gone->next;
  if (gone && kind == ON_DEVICE) gone->owner->used_bytes -= gone->bytes;
  pthread_mutex_unlock(&lock);
  REQUIRE(gone, INVALID_VALUE, "memory is freed twice, or as another kind");
  if (gone->device != gone->host) munmap(gone->device, gone->bytes);
  if (kind != REGISTERED) munmap(gone->host, gone->bytes);
  free(gone);
  return 0;
}

EXPORTED int cuMemAlloc_v2(void **memory, size_t bytes) { return add(ON_DEVICE, memory, bytes); }
EXPORTED int cuMemFree_v2(void *memory) { return take_away(ON_DEVICE, memory); }
EXPORTED int cuMemAllocHost_v2(void **memory, size_t bytes) { return add(PINNED, memory, bytes); }
EXPORTED int cuMemFreeHost(void *memory) { return take_away(PINNED, memory); }
EXPORTED int cuMemHostUnregister(void *memory) { return take_away(REGISTERED, memory); }

EXPORTED int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags) {
  REQUIRE(!find(memory, true).bytes && !find((char *)memory + bytes - 1, true).bytes,
          ALREADY_REGISTERED, "memory is registered twice");
  return add(REGISTERED, &memory, bytes);
}

EXPORTED int cuMemHostGetDevicePointer_v2(void **address, char *memory, unsigned flags) {
  allocation found = find(memory, true);
  REQUIRE(found.bytes, INVALID_VALUE, "memory that is not pinned has no device address");
  *address = found.device + (memory - found.host);
  return 0;
}

/* Where those bytes are, or NULL if they run past their allocation. */
static char *locate(const void *address, size_t bytes) {
  allocation found = find(address, false);
  if (!found.bytes) return (char *)address; /* the host's own memory */
  size_t offset = (size_t)((const char *)address - found.device);
  return bytes <= found.bytes - offset ? found.host + offset : NULL;
}

bool device_can_read(const void *address, size_t bytes) {
  return find(address, false).bytes && locate(address, bytes);
}

static bool is_unmapped(const void *address) {
  allocation found = find(address, true);
  return found.kind == REGISTERED && found.device != found.host;
}

bool has_unmapped_address(const void *word) {
  enum { MOST_ENTRIES = 256 };
  if (!current_gpu()->card->maps_elsewhere) return false;
  allocation table = find(word, false);
  const void *const *entries = word;
  for (size_t i = 0; table.kind == PINNED && !((uintptr_t)word % 8) && i < MOST_ENTRIES; i++)
    if ((const char *)(entries + i + 1) <= table.host + table.bytes && is_unmapped(entries[i]))
      return true;
  return is_unmapped(word);
}

EXPORTED int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
  REQUIRE_CONTEXT();
  char *target = locate(to, bytes), *origin = locate(from, bytes);
  REQUIRE(target && origin, INVALID_VALUE, "a copy of %zu bytes runs past its %s", bytes,
          target ? "source" : "destination");
  memmove(target, origin, bytes);
  return 0;
}

EXPORTED int cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *stream) {
  REQUIRE_CONTEXT();
  REQUIRE(device_can_read(to, bytes), INVALID_VALUE, "a fill of %zu bytes leaves device memory",
          bytes);
  allocation found = find(to, false);
  /* Dropped pages read as zeros, and a large card then takes little of the host's memory. */
  if (value || found.kind != ON_DEVICE || bytes < found.bytes)
    memset(locate(to, bytes), value, bytes);
  else
    madvise(found.host, bytes, MADV_DONTNEED);
  return 0;
}
