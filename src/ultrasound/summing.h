/* The imager's usual way: delay-and-sum in batches of frames, and then the clutter filter. */
#ifndef RYLE_ULTRASOUND_SUMMING_H
#define RYLE_ULTRASOUND_SUMMING_H

#include "ultrasound/clutter.h"
#include "ultrasound/scan.h"

typedef struct {
  /* Set by the caller. */
  ryle_device *device;
  const ryle_ultrasound_config *config;

  bool is_cpu;
  int64_t pixels, batch, frame_bits;
  ryle_delay_sum *block;
  clutter_filter clutter;
  void *samples, *images; /* on the device, from the first call whose own are not */
} summing;

/* Sets the info's variant. Free it even on failure. */
ryle_status summing_create(summing *self, const scan *geometry, ryle_ultrasound_info *info);
void summing_free(summing *self);

/* The call's frames are checked, and not 0. */
ryle_status summing_run(summing *self, ryle_stream stream, const ryle_ultrasound_args *call);

#endif
