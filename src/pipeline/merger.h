/* Joins the integrations of a team's ranks into one with all channels, on the rank that writes. */
#ifndef RYLE_PIPELINE_MERGER_H
#define RYLE_PIPELINE_MERGER_H

#include "pipeline/front.h"
#include "pipeline/integrator.h"

/* Start from zeros. */
typedef struct {
  void *sums;
  int64_t *counts, *own_counts;      /* for every channel, with the clean spectra added */
  float *scales, *scales_by_channel; /* the second is [channel][input] */
} merger;

/* All ranks call it with each integration. `whole` is valid on the writer, until the next call. */
ryle_status merger_join(merger *self, const front_end *front, const integration *own,
                        integration *whole);
void merger_free(merger *self);

#endif
