/* What a variant of the echo model provides. */
#ifndef RYLE_ECHO_MODEL_PROBLEM_H
#define RYLE_ECHO_MODEL_PROBLEM_H

#include "device/variant.h"
#include "echo_model/echo_model_abi.h"

#include <ryle/echo_model.h>

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  echo_call problem; /* less what differs between calls */
  void *state;       /* the variant's own */
} echo_plan;

typedef struct {
  variant_traits traits;
  ryle_status (*create)(echo_plan *plan);
  void (*destroy)(echo_plan *plan); /* also called after create failed */
  ryle_status (*run)(echo_plan *plan, ryle_stream stream, const echo_call *call);
} echo_variant;

extern const variant_table echo_model_variants;

#endif
