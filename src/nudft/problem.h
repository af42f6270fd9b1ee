/* A checked transform, and what a variant provides to solve it. */
#ifndef RYLE_NUDFT_PROBLEM_H
#define RYLE_NUDFT_PROBLEM_H

#include "device/variant.h"

#include <ryle/nudft.h>

typedef struct {
  int dimensions;
  bool adjoint, has_grid;
  int64_t points, frequencies, batch;
  ryle_grid_axis grid[3];
  ryle_type precision;
} nudft_problem;

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  nudft_problem problem;
  void *state;           /* the variant's own */
  int64_t scratch_bytes; /* set by the variant's create */
} nudft_plan;

/* The worst cases. A run of 256 terms rounds each part 512 times (3.1e-5), a term has two phasors
 * of 2e-6 each, and runs are added as doubles. fp16 rounds both factors by 2^-11. */
#define FP32_ERROR_BOUND 4e-5
#define FP16_ERROR_BOUND 2e-3

typedef struct {
  variant_traits traits; /* `declines` gets a nudft_problem */
  double error_bound;
  ryle_status (*create)(nudft_plan *plan);
  void (*destroy)(nudft_plan *plan); /* also called after create failed */
  /* The arguments are checked, and `point_count` is at least 1. */
  ryle_status (*run)(nudft_plan *plan, ryle_stream stream, const ryle_nudft_args *args);
} nudft_variant;

extern const variant_table nudft_variants;

#endif
