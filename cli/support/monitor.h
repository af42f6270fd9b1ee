/* Showing the counters of packets: in a status line, as Prometheus metrics, and in results. */
#ifndef RYLE_CLI_SUPPORT_MONITOR_H
#define RYLE_CLI_SUPPORT_MONITOR_H

#include "support/command.h"

#include <jansson.h>
#include <ryle/reader.h>

/* Gives the config a monitor, which also ends the stream at Ctrl-C. `metrics` may be NULL. */
ryle_status monitor_packets(const invocation *call, const char *metrics, const ryle_team *team,
                            ryle_packet_config *config);

json_t *packet_counters_json(const ryle_packet_counters *counters);

/* As "120 received, 3 missing". The text lives as long as the enclosing block. */
enum { PACKET_SUMMARY_BYTES = 512 };
const char *summarise_packets(const ryle_packet_counters *counters, char *text);
#define PACKET_SUMMARY(counters) summarise_packets(counters, (char[PACKET_SUMMARY_BYTES]){0})

/* Writes the metrics once more, with the final counts. */
void end_monitoring(void);

#endif
