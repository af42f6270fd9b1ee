/* The options that describe and select input, for every command that reads recordings. */
#ifndef RYLE_CLI_INPUT_H
#define RYLE_CLI_INPUT_H

#include "packet_options.h"
#include "values.h"

#include <ryle/reader.h>

/* In samples or in seconds: one of the two is 0. */
typedef struct {
  int64_t samples;
  double seconds;
} time_span;

/* All zeros is the default. */
typedef struct {
  ryle_reader_config config; /* the members that options set directly */
  bool msb_first, big_endian, imag_first, side_by_side;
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

/* Fails, naming the option that supplies it, if one of `facts` is unknown. `purpose` is what needs
 * them, as "a UVH5 file". */
ryle_status input_require(const ryle_reader_info *info, uint32_t facts, const char *purpose);

#endif
