/* Where a sender's packets go: through seeded faults, to sockets at a pace or to a pcap file. */
#ifndef RYLE_NET_OUTLET_H
#define RYLE_NET_OUTLET_H

#include "net/formats/format.h"

#include <ryle/send.h>

typedef struct outlet outlet;

/* The arguments outlive the outlet. Call outlet_close whatever the outcome. */
ryle_status outlet_open(const char *path, bool replace, const ryle_send_config *config,
                        const dialect *headers, const packet_design *design, int64_t payload_bytes,
                        outlet **made);

/* Without a payload the packet is lost, but takes its time. */
ryle_status outlet_put(outlet *self, const packet_label *label, const void *payload);

/* Sends the packets that wait to fill a batch. */
ryle_status outlet_flush(outlet *self);

/* If `status` is RYLE_OK, sends what was held back and fills in the counts. */
ryle_status outlet_close(outlet *self, ryle_status status, ryle_send_result *result);

#endif
