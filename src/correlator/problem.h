/* A checked correlation problem, and what a variant provides to solve it. */
#ifndef RYLE_CORRELATOR_PROBLEM_H
#define RYLE_CORRELATOR_PROBLEM_H

#include "core/buffer.h"
#include "device/variant.h"

#include <ryle/correlator.h>

typedef struct {
  sample_buffer samples;
  int64_t receivers, polarizations, channels, times;
  int64_t inputs; /* receivers * polarizations */
  ryle_type sum_type;
  ryle_products products;
  ryle_conjugation conjugation;
  int64_t visibilities;  /* in one channel */
  int64_t flag_times;    /* 0 without flags */
  int64_t flag_channels; /* at least 1 */
  int64_t flag_blocks;   /* flags in one input's row */
  int64_t flag_groups;   /* channels of flags and of counts */
} correlator_problem;

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  correlator_problem problem;
  int32_t *overflowed;   /* device memory; a variant sets it to 1 when an integer sum wraps */
  void *state;           /* the variant's own */
  int64_t scratch_bytes; /* set by the variant's create */
} correlator_plan;

typedef struct {
  variant_traits traits;                        /* `declines` gets a correlator_problem */
  ryle_status (*create)(correlator_plan *plan); /* optional, as is destroy */
  void (*destroy)(correlator_plan *plan);       /* also called after create failed */
  /* The arguments are checked, and `times` is at least 1. */
  ryle_status (*run)(correlator_plan *plan, ryle_stream stream, const ryle_correlator_args *args);
} correlator_variant;

extern const variant_table correlator_variants;

#endif
