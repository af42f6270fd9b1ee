/* Means and powers of a feed's samples or spectra. They are taken on the CPU, ahead of the device,
 * so that what follows from them is the same on every device. */
#ifndef RYLE_PIPELINE_SURVEY_H
#define RYLE_PIPELINE_SURVEY_H

#include "pipeline/bank.h"

typedef struct {
  double sum[2], power;
  double valid, nonzero; /* counts of values */
} moments;

typedef struct {
  bank bank;
  int64_t count;    /* of series */
  moments *moments; /* [receiver][pol][channel], summed over all that was taken */
} survey;

/* `config` gives the filter bank and the sideband. */
ryle_status survey_init(survey *look, ryle_device *cpu, const flow_format *input,
                        const ryle_filter_config *config);
void survey_free(survey *look);
ryle_status survey_take(survey *look, const flow_block *block);

/* For DC removal: takes a block, and writes the running means, as ryle_filter_gains has them. */
ryle_status survey_running_means(survey *look, const flow_block *block, float *means);

#endif
