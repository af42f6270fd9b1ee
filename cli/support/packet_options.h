/* The options for input that comes as packets. */
#ifndef RYLE_CLI_SUPPORT_PACKET_OPTIONS_H
#define RYLE_CLI_SUPPORT_PACKET_OPTIONS_H

#include "support/command.h"

#include <ryle/reader.h>

/* All zeros is the default. */
typedef struct {
  ryle_packet_config config; /* the members that options set directly */
  ryle_header header;
  const char *receiver_ids, *channel_ids, *metrics;
} packet_options;

extern const option packet_option_list[];

value_parser parse_header; /* ryle_header */
value_parser parse_epoch;  /* ryle_time */

/* The result points into the options, and to storage that the next call replaces. */
ryle_status packet_config(const invocation *call, const packet_options *options,
                          const ryle_team *team, ryle_packet_config *config);

/* Refuses options that could have no effect on this input. */
ryle_status check_packet_options(const invocation *call, const ryle_reader *reader);

#endif
