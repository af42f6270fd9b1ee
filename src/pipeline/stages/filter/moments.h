/* Means and powers of a source's samples or spectra. They are taken on the CPU, ahead of the
 * device, so that what follows from them is the same on every device. */
#ifndef RYLE_PIPELINE_STAGES_FILTER_MOMENTS_H
#define RYLE_PIPELINE_STAGES_FILTER_MOMENTS_H

#include "pipeline/stages/filter/spectra.h"

typedef struct {
  double sum[2], power;
  double valid, nonzero; /* counts of values */
} moments;

typedef struct {
  ryle_device *cpu;
  ryle_filter *filter;
  ryle_filter_info info;
  int64_t inputs, kept; /* the channels that are made of each input channel */
  float *spectra;
  uint8_t *flags;
  int64_t made;
  int64_t count;    /* of series */
  moments *moments; /* [receiver][pol][channel], summed over all that was taken */
} moment_meter;

/* It measures the stage's input. `config` gives the filter bank and the sideband. */
ryle_status meter_open(moment_meter *self, const stage *owner, const ryle_filter_config *config);
void meter_close(moment_meter *self);

/* Takes a block's host_values. */
ryle_status meter_take(moment_meter *self, const stream_block *block);

/* For DC removal: takes a block, and writes the running means, as ryle_filter_gains has them. */
ryle_status meter_running_means(moment_meter *self, const stream_block *block, float *means);

#endif
