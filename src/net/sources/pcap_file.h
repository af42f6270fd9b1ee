/* The UDP payloads in a pcap or pcapng file. */
#ifndef RYLE_NET_SOURCES_PCAP_FILE_H
#define RYLE_NET_SOURCES_PCAP_FILE_H

#include "formats/readers/byte_input.h"

#include <stdio.h>

typedef struct pcap pcap_reader;

bool is_pcap_magic(const uint8_t start[static 4]);

/* On success the file belongs to the result. */
ryle_status pcap_file_open(FILE *file, pcap_reader **opened);
void pcap_file_close(pcap_reader *self);

/* Gives what was captured of the next payload, which had `bytes`; NULL at the end. */
ryle_status pcap_file_next(pcap_reader *self, const char *name, byte_span *payload, int64_t *bytes);

#endif
