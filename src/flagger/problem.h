/* A checked flagging problem, and what a variant provides to solve it. */
#ifndef RYLE_FLAGGER_PROBLEM_H
#define RYLE_FLAGGER_PROBLEM_H

#include "core/buffer.h"
#include "device/variant.h"
#include "flagger/flagger_abi.h"

#include <ryle/flagger.h>

typedef struct {
  sample_buffer samples;
  int64_t inputs, channels, block_times;
  int64_t sample_times;              /* 2 for real samples, which are taken in pairs; else 1 */
  int64_t flag_times, flag_channels; /* at least 1 */
  int64_t flag_blocks;               /* incoming flags in one row; 0 without any */
  int64_t output_flag_times, output_flag_blocks;
} flagger_problem;

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  flagger_problem problem;
  void *state; /* the variant's own */
} flagger_plan;

typedef struct {
  variant_traits traits;
  ryle_status (*create)(flagger_plan *plan); /* optional, as is destroy */
  void (*destroy)(flagger_plan *plan);       /* also called after create failed */
  ryle_status (*run)(flagger_plan *plan, ryle_stream stream, const flagger_call *call);
} flagger_variant;

extern const variant_table flagger_variants;

/* Writes the limits of blocks of 0 to `most_times` samples, each passed by a share `tail` of noise.
 */
void find_limits(int64_t most_times, double tail, kurtosis_limits *limits);

static inline const uint8_t *incoming_flags(const flagger_problem *problem,
                                            const flagger_call *call, int64_t channel,
                                            int64_t input) {
  int64_t row = channel / problem->flag_channels * problem->inputs + input;
  return call->flags ? call->flags + row * problem->flag_blocks : NULL;
}

#endif
