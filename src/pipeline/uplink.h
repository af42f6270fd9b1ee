/* The stage that carries blocks from stages on the CPU to stages on a device. */
#ifndef RYLE_PIPELINE_UPLINK_H
#define RYLE_PIPELINE_UPLINK_H

#include "pipeline/flow.h"

typedef struct {
  lane to;
  const flow_format *format;
  consumer next;
  void *samples;
  uint8_t *flags;
} uplink;

ryle_status uplink_init(uplink *stage, lane to, const flow_format *format);
void uplink_free(uplink *stage);
ryle_status uplink_take(void *stage, const flow_block *block);

#endif
