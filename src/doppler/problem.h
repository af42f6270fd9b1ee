/* What a variant of the Doppler block provides. */
#ifndef RYLE_DOPPLER_PROBLEM_H
#define RYLE_DOPPLER_PROBLEM_H

#include "device/variant.h"
#include "doppler/doppler_abi.h"

#include <ryle/doppler.h>

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  doppler_call problem; /* less what differs between calls */
  void *state;          /* the variant's own */
} doppler_plan;

typedef struct {
  variant_traits traits;
  ryle_status (*create)(doppler_plan *plan); /* this and `destroy` are optional */
  void (*destroy)(doppler_plan *plan);       /* also called after create failed */
  ryle_status (*remove)(doppler_plan *plan, ryle_stream stream, const doppler_call *call);
  ryle_status (*map)(doppler_plan *plan, ryle_stream stream, doppler_call call,
                     ryle_ultrasound_mode mode);
} doppler_variant;

extern const variant_table doppler_variants;

#endif
