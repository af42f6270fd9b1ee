/* A checked gather, and what a variant provides to run it. */
#ifndef RYLE_GATHER_PROBLEM_H
#define RYLE_GATHER_PROBLEM_H

#include "device/variant.h"
#include "gather/gather_abi.h"

#include <ryle/gather.h>

typedef struct {
  ryle_device *device;
  ryle_gather_config problem;
  void *state; /* the variant's own */
} gather_plan;

typedef struct {
  variant_traits traits;
  ryle_status (*create)(gather_plan *plan); /* optional, as is destroy */
  void (*destroy)(gather_plan *plan);       /* also called after create failed */
  ryle_status (*run)(gather_plan *plan, ryle_stream stream, const gather_call *call);
} gather_variant;

extern const variant_table gather_variants;

#endif
