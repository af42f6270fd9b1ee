/* Means and powers of a source's samples or spectra. They are taken on the CPU, ahead of the
 * device, so that what follows from them is the same on every device. */
#ifndef RYLE_PIPELINE_STAGES_FILTER_MOMENTS_H
#define RYLE_PIPELINE_STAGES_FILTER_MOMENTS_H

#include "pipeline/stages/filter/spectra.h"

/* A level is found from so many runs of values, so that a burst spoils only a few of them. */
enum { LEVEL_RUNS = 8, RUN_VALUES = 16, LEVEL_VALUES = LEVEL_RUNS * RUN_VALUES };

typedef struct {
  double sum[2], valid;
  double powers[LEVEL_RUNS]; /* of the first values that are not 0, which come before a signal
                                starts */
  int64_t nonzero;           /* those, up to LEVEL_VALUES */
} moments;

/* The mean power, without runs far above the median; 0 if there are no values. */
double robust_power(const moments *series);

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

/* Forgets all that it has taken, and its gains. */
ryle_status meter_restart(moment_meter *self);

/* Takes a block's host_values. */
ryle_status meter_take(moment_meter *self, const stream_block *block);

/* For DC removal: takes a block, and writes the running means, as ryle_filter_gains has them. */
ryle_status meter_running_means(moment_meter *self, const stream_block *block, float *means);

#endif
