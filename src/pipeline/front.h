/* The part of a pipeline that all jobs share: from a reader to blocks of spectra on a device.
 *
 *   feed -> [channelizer] -> [corner] -> [excisor] -> [uplink] -> the job's own stages
 *
 * In a team, a rank's stages get all receivers and a portion of the channels. */
#ifndef RYLE_PIPELINE_FRONT_H
#define RYLE_PIPELINE_FRONT_H

#include "pipeline/channelizer.h"
#include "pipeline/corner.h"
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
  bool in_team, rolls; /* the job can do these */
} front_request;

typedef struct {
  ryle_job job;
  ryle_channelizer_config config;
  ryle_reader_info input;

  lane on;            /* of the job's own stages */
  flow_format output; /* what they get; "spectra" are samples if there is no filter bank */
  double rate;        /* of spectra; 0 if unknown, which leaves the next two meaningless */
  double channel_width, *frequencies;

  const reader_share *share;
  int64_t all_channels;    /* of the team */
  double *all_frequencies; /* of those, on rank 0 */

  ryle_device *cpu;
  feed source;
  channelizer channelizer;
  corner corner;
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

/* The channels that a rank's stages get. */
portion front_portion(const front_end *front, int rank);

/* Returns `status`. A failure ends the team's exchanges, so pass it here before waiting for a
 * thread. */
static inline ryle_status front_outcome(const front_end *front, ryle_status status) {
  return team_abandon(front->job.reader ? reader_share_of(front->job.reader)->team : NULL, status);
}

/* Whether this rank writes the output. */
static inline bool front_writes(const front_end *front) {
  return !ryle_team_rank(front->share->team);
}

/* A copy that describes all channels, for the sinks of the rank that writes. It owns nothing. */
void front_describe_whole(const front_end *front, front_end *whole);

/* Joins the ranks' arrays of [channel][channel_bytes] in `all`, which only the writer needs. */
ryle_status front_collect(const front_end *front, const void *mine, int64_t channel_bytes,
                          void *all);

/* What the job's updater has that is new. */
ryle_update front_update(const front_end *front);

/* Spectra may be fractions. The input's start and rate must be known. */
ryle_time front_time_of(const front_end *front, double spectrum);

#endif
