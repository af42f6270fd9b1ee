#include "net/pinned.h"

#include "core/error.h"

#include <stdlib.h>

static int place_in_region(const void *address, const void *region) {
  const pinned_region *one = region;
  if ((uintptr_t)address < (uintptr_t)one->host) return -1;
  return (uintptr_t)address - (uintptr_t)one->host >= (uint64_t)one->bytes;
}

static int by_address(const void *region, const void *other) {
  return place_in_region(((const pinned_region *)region)->host, other);
}

ryle_status pin_regions(pinned_regions *pinned, const ryle_packet_source *supply,
                        ryle_device *device) {
  pinned_region next;
  while (supply->region &&
         supply->region(supply->context, pinned->count, &next.host, &next.bytes)) {
    pinned_region *more = realloc(pinned->regions, (size_t)(pinned->count + 1) * sizeof *more);
    if (!more) return OUT_OF_MEMORY();
    pinned->regions = more;
    TRY(ryle_pin_mapped(device, next.host, next.bytes, &next.device));
    more[pinned->count++] = next;
    pinned->mapped_elsewhere |= next.device != next.host;
  }
  if (pinned->count) qsort(pinned->regions, (size_t)pinned->count, sizeof next, by_address);
  return RYLE_OK;
}

void unpin_regions(pinned_regions *pinned, ryle_device *device) {
  while (pinned->count) ryle_unpin(device, pinned->regions[--pinned->count].host);
  free(pinned->regions);
  *pinned = (pinned_regions){0};
}

void use_device_addresses(const pinned_regions *pinned, const void **table, int64_t count) {
  for (int64_t i = 0; pinned->mapped_elsewhere && i < count; i++) {
    if (!table[i]) continue;
    const pinned_region *found =
        bsearch(table[i], pinned->regions, (size_t)pinned->count, sizeof *found, place_in_region);
    if (found) table[i] = (char *)found->device + ((const char *)table[i] - (char *)found->host);
  }
}
