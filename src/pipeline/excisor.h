/* The stage that flags interference by its spectral kurtosis. */
#ifndef RYLE_PIPELINE_EXCISOR_H
#define RYLE_PIPELINE_EXCISOR_H

#include "pipeline/flow.h"

#include <ryle/flagger.h>

typedef struct {
  lane on;
  ryle_flagger *flagger;
  ryle_flagger_info info;
  flow_format output;
  consumer next;
  uint8_t *flags;
} excisor;

ryle_status excisor_init(excisor *stage, lane on, const flow_format *input, int64_t block_times,
                         double sigma);
void excisor_free(excisor *stage);
ryle_status excisor_take(void *stage, const flow_block *block);

/* Of the blocks that were tested so far. It waits for the stream. */
ryle_status excisor_failed_share(const excisor *stage, double *share);

#endif
