/* The table of packet formats. */
#include "net/formats/format.h"

#include <strings.h>

/* The surest signatures come first. The last cannot be recognised. */
static const packet_format *const formats[] = {&spead_packets, &lofar_packets, &vdif_packets,
                                               &custom_packets};

static ryle_status format_by_name(const char *name, const packet_format **format) {
  for (int i = 0; i < COUNT_OF(formats); i++) {
    *format = formats[i];
    if (!strcasecmp(name, formats[i]->name)) return RYLE_OK;
  }
  return FAIL(RYLE_INVALID, "the packets are \"%s\"; they must be vdif, spead, lofar or custom",
              name);
}

ryle_status dialect_start(dialect *self, const ryle_packet_config *packets,
                          const ryle_reader_config *config, int index) {
  *self = (dialect){.prefix_bytes = config->offset,
                    .time_step = packets->time_step,
                    .time_bits = 64,
                    .epoch = packets->epoch};
  TRY(check_range("the offset of a packet's header", config->offset, 0, MOST_PACKET_BYTES));
  TRY(check_range("the time step", packets->time_step, 0, INT64_C(1) << 40));
  const char *name = packets->format ? packets->format : packets->header ? "custom" : NULL;
  if (index >= (name ? 1 : COUNT_OF(formats) - 1)) return RYLE_OK;
  self->format = formats[index];
  if (name) TRY(format_by_name(name, &self->format));
  if ((self->format == &custom_packets) != (packets->header != NULL))
    return FAIL(RYLE_INVALID, "`header` goes with custom packets, and they need it");
  if (packets->header)
    TRY(take_struct("header", packets->header, &self->header, sizeof self->header));
  return self->format->start ? self->format->start(self, config) : RYLE_OK;
}

int64_t largest_divisor(int64_t total, int64_t most) {
  int64_t divisor = max64(min64(total ? total : most, most), 1);
  while (total % divisor) divisor--;
  return divisor;
}
