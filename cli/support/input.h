/* The options that describe and select input, for every command that reads recordings. */
#ifndef RYLE_CLI_SUPPORT_INPUT_H
#define RYLE_CLI_SUPPORT_INPUT_H

#include "support/packet_options.h"

#include <ryle/reader.h>

/* All zeros is the default. */
typedef struct {
  ryle_reader_config config; /* the members that options set directly */
  bool msb_first, big_endian, imag_first, side_by_side;
  const char *bands;
  ryle_layout axes;
  int64_t frame[2];
  ryle_time near;
  time_span skip, duration;
  index_range receivers, channels;
  packet_options packets;
} input_options;

extern const option input_option_list[];

/* Rows of a command's groups. */
#define INPUT_OPTION_GROUP(settings, member)                                                       \
  {"Input", input_option_list, offsetof(settings, member)}, {                                      \
    "Packets", packet_option_list, offsetof(settings, member) + offsetof(input_options, packets)   \
  }

/* Opens the command's arguments. The options' config may name a team. */
ryle_status open_input(const input_options *options, const invocation *call, ryle_reader **reader);

/* Fails, naming the options that supply them, if some of `facts` are unknown. `purpose` is what
 * needs them, as "a UVH5 file". */
ryle_status input_require(const ryle_reader_info *info, uint32_t facts, const char *purpose);

/* Whether several files became one input, as when --side-by-side is forgotten. */
bool input_may_be_receivers(const invocation *call, const ryle_reader_info *info);

#endif
