/* What libryle-dpdk.so exports, as ryle_dpdk_open. */
#ifndef RYLE_NET_MODULES_DPDK_H
#define RYLE_NET_MODULES_DPDK_H

#include "net/sources/address.h"

#include <ryle/packets.h>

enum { DPDK_MOST_PORTS = 32 };

typedef ryle_status dpdk_opener(const net_address *addresses, int64_t count,
                                const ryle_packet_config *config, ryle_packet_source *source);

#endif
