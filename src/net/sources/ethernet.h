/* Finding the UDP payload of a frame, and answering ARP. Header-only, so that the DPDK module
 * shares it. */
#ifndef RYLE_NET_SOURCES_ETHERNET_H
#define RYLE_NET_SOURCES_ETHERNET_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAC_BYTES = 6, ETHERNET_TYPE_AT = 12, IPV4_BYTES = 20, UDP_BYTES = 8, ARP_BYTES = 28 };
enum { TYPE_IPV4 = 0x0800, TYPE_ARP = 0x0806, TYPE_VLAN = 0x8100, TYPE_OUTER_VLAN = 0x88a8 };
enum { PROTOCOL_UDP = 17 };

static inline unsigned big_16(const uint8_t *bytes) { return (unsigned)bytes[0] << 8 | bytes[1]; }
static inline uint32_t big_32(const uint8_t *bytes) {
  return big_16(bytes) << 16 | big_16(bytes + 2);
}

/* Moves `offset` from a frame's type past it and any VLAN tags. It returns the type, or 0. */
static inline unsigned take_frame_type(const uint8_t *frame, int64_t count, int64_t *offset) {
  for (; *offset + 2 <= count; *offset += 4) {
    unsigned type = big_16(frame + *offset);
    if (type == TYPE_VLAN || type == TYPE_OUTER_VLAN) continue;
    *offset += 2;
    return type;
  }
  return 0;
}

typedef struct {
  int64_t offset, bytes; /* of the payload, which a cut or fragmented frame has only part of */
  uint32_t address;      /* of the destination, as is the port */
  int port;
} udp_datagram;

/* `offset` is that of an IP header. */
static inline bool find_datagram(const uint8_t *frame, int64_t count, int64_t offset,
                                 udp_datagram *found) {
  if (offset + IPV4_BYTES > count) return false;
  const uint8_t *ip = frame + offset;
  int64_t udp = offset + 4 * (ip[0] & 15);
  bool later_fragment = big_16(ip + 6) & 0x1fff;
  if (ip[0] >> 4 != 4 || udp < offset + IPV4_BYTES || udp + UDP_BYTES > count ||
      ip[9] != PROTOCOL_UDP || later_fragment || big_16(frame + udp + 4) < UDP_BYTES)
    return false;
  *found = (udp_datagram){udp + UDP_BYTES, big_16(frame + udp + 4) - UDP_BYTES, big_32(ip + 16),
                          (int)big_16(frame + udp + 2)};
  return true;
}

/* Turns a request for `address`, whose ARP header is at `offset`, into the reply. Its tags stay. */
static inline bool answer_arp(uint8_t *frame, int64_t count, int64_t offset, uint32_t address,
                              const uint8_t mac[static MAC_BYTES]) {
  static const uint8_t REQUEST[] = {0, 1, 8, 0, MAC_BYTES, 4, 0, 1};
  enum { OPERATION = 7, SENDER = 8, TARGET = 18, PAIR = MAC_BYTES + 4, REPLY = 2 };
  if (offset + ARP_BYTES > count) return false;
  uint8_t *arp = frame + offset, ours[PAIR];
  if (memcmp(arp, REQUEST, sizeof REQUEST) != 0 || big_32(arp + TARGET + MAC_BYTES) != address)
    return false;
  memcpy(ours, mac, MAC_BYTES);
  memcpy(ours + MAC_BYTES, arp + TARGET + MAC_BYTES, 4);
  arp[OPERATION] = REPLY;
  memcpy(arp + TARGET, arp + SENDER, PAIR);
  memcpy(arp + SENDER, ours, PAIR);
  memcpy(frame, arp + TARGET, MAC_BYTES);
  memcpy(frame + MAC_BYTES, mac, MAC_BYTES);
  return true;
}

#endif
