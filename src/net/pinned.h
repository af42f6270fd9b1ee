/* The memory of a source of packets, pinned so that a GPU can gather from it. */
#ifndef RYLE_NET_PINNED_H
#define RYLE_NET_PINNED_H

#include <ryle/device.h>
#include <ryle/packets.h>

typedef struct {
  void *host, *device;
  int64_t bytes;
} pinned_region;

typedef struct {
  pinned_region *regions; /* by rising host address */
  int64_t count;
  bool mapped_elsewhere; /* the device has other addresses for them, as under WSL2 */
} pinned_regions;

/* Unpin even if pinning fails. */
ryle_status pin_regions(pinned_regions *pinned, const ryle_packet_source *supply,
                        ryle_device *device);
void unpin_regions(pinned_regions *pinned, ryle_device *device);

/* Replaces each address that lies in a region with the device's. */
void use_device_addresses(const pinned_regions *pinned, const void **table, int64_t count);

#endif
