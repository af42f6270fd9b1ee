/* Flags the samples of a floating-point recording that are infinite or NaN, as they enter. */
#ifndef RYLE_PIPELINE_STAGES_NOT_FINITE_H
#define RYLE_PIPELINE_STAGES_NOT_FINITE_H

#include "pipeline/graph/stream.h"

bool may_be_not_finite(ryle_type type);

/* Returns how many such samples the block's host_values have, beyond those that `coarse` flags.
 * That is NULL, or has a flag for each `coarse_times`. If it is given, or any is found, `flags`
 * gets a flag for each sample. */
int64_t flag_not_finite(const stream_info *stream, const stream_block *block, const uint8_t *coarse,
                        int64_t coarse_times, uint8_t *flags);

#endif
