/* A checked levelling problem, and what a variant provides to solve it. */
#ifndef RYLE_LEVELLER_PROBLEM_H
#define RYLE_LEVELLER_PROBLEM_H

#include "core/buffer.h"
#include "device/variant.h"
#include "leveller/leveller_abi.h"

#include <ryle/leveller.h>

typedef struct {
  sample_buffer samples;
  int64_t inputs, channels, block_times;
  int64_t flag_times, flag_channels; /* at least 1 */
  int64_t flag_blocks;               /* flags in one row; 0 without any */
} leveller_problem;

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  leveller_problem problem;
  void *state; /* the variant's own */
} leveller_plan;

typedef struct {
  variant_traits traits;
  ryle_status (*create)(leveller_plan *plan); /* optional, as is destroy */
  void (*destroy)(leveller_plan *plan);       /* also called after create failed */
  ryle_status (*run)(leveller_plan *plan, ryle_stream stream, const leveller_call *call);
} leveller_variant;

extern const variant_table leveller_variants;

/* The levels for each share of inner values, of samples whose usual power is `power`. */
void find_levels(double power, level_pair levels[static LEVEL_STEPS + 1]);

static inline const uint8_t *series_flags(const leveller_problem *problem,
                                          const leveller_call *call, int64_t channel,
                                          int64_t input) {
  int64_t row = channel / problem->flag_channels * problem->inputs + input;
  return call->flags ? call->flags + row * problem->flag_blocks : NULL;
}

static inline float *series_output(const leveller_problem *problem, const leveller_call *call,
                                   int64_t channel, int64_t input) {
  const sample_buffer *buffer = &problem->samples;
  return call->output +
         (input * problem->channels + channel) * buffer->shape.times * buffer->format.parts;
}

#endif
