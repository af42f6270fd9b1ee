/* What a variant of steering provides. The problem is all in its call. */
#ifndef RYLE_STEERING_PROBLEM_H
#define RYLE_STEERING_PROBLEM_H

#include "device/variant.h"

#include <math.h>

#include "steering/steering_abi.h"

typedef struct {
  variant_traits traits;
  ryle_status (*create)(ryle_device *device, void **state); /* optional, as is destroy */
  void (*destroy)(void *state);                             /* also called after create failed */
  ryle_status (*run)(const void *state, ryle_stream stream, const steering_call *call);
} steering_variant;

extern const variant_table steering_variants;

#endif
