/* Ryle's own sources of packets. Each fills in a ryle_packet_source, whose `close` must be called
 * even if opening failed. */
#ifndef RYLE_NET_SOURCES_SOURCES_H
#define RYLE_NET_SOURCES_SOURCES_H

#include "net/formats/format.h"

/* Whether the config names packets, rather than recordings. */
bool wants_packets(const ryle_reader_config *config);

/* Picks the source that the paths name. */
ryle_status open_source(const ryle_reader_config *config, const ryle_packet_config *packets,
                        const dialect *dialects, ryle_packet_source *supply);

ryle_status open_sockets(const ryle_reader_config *config, const ryle_packet_config *packets,
                         ryle_packet_source *supply);

/* The first dialect tells the lengths of packets that lie one after another. */
ryle_status open_packet_files(const ryle_reader_config *config, const ryle_packet_config *packets,
                              const dialect *dialects, ryle_packet_source *supply);

#endif
