/* The part of a pipeline that all jobs share: from a reader to blocks of spectra on a device.
 *
 *   feed -> [channelizer] -> [excisor] -> [uplink] -> the job's own stages */
#ifndef RYLE_PIPELINE_FRONT_H
#define RYLE_PIPELINE_FRONT_H

#include "pipeline/channelizer.h"
#include "pipeline/excisor.h"
#include "pipeline/feed.h"
#include "pipeline/uplink.h"

typedef struct {
  const ryle_channelizer_config *channelizer; /* the caller's; optional */
  spectra_request spectra;                    /* its `times` is chosen here */
  bool unpack;        /* else packed samples pass as they are, unless the config needs the filter */
  bool on_cpu;        /* whatever the job's device */
  int64_t most_times; /* in a block of spectra; 0 for no limit */
  int64_t kurtosis_times;
  double kurtosis_sigma;
} front_request;

typedef struct {
  ryle_job job;
  ryle_channelizer_config config;
  ryle_reader_info input;

  lane on;            /* of the job's own stages */
  flow_format output; /* what they get; "spectra" are samples if there is no filter bank */
  double rate;        /* of spectra; 0 if unknown, which leaves the next two meaningless */
  double channel_width, *frequencies;

  ryle_device *cpu;
  feed source;
  channelizer channelizer;
  excisor excisor;
  uplink uplink;
} front_end;

/* Checks the caller's structs and describes the input. Call front_free whatever the outcome. */
ryle_status front_open(front_end *front, const ryle_job *job, const front_request *request);

/* Makes the stages. The front must not move after this. */
ryle_status front_build(front_end *front, const front_request *request);
void front_free(front_end *front);

/* Makes a block end at every multiple of `period` spectra too. The front must filter or unpack. */
static inline void front_cut_blocks(front_end *front, int64_t period) {
  front->channelizer.bank.period = period;
}

/* Runs the whole input through `next`, and fills its part of `result`. */
ryle_status front_run(front_end *front, consumer next, ryle_job_result *result);

/* Spectra may be fractions. The input's start and rate must be known. */
ryle_time front_time_of(const front_end *front, double spectrum);

#endif
