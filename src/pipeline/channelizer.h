/* The stage that turns a feed's samples into spectra: filter bank, DC, delays and scaling. */
#ifndef RYLE_PIPELINE_CHANNELIZER_H
#define RYLE_PIPELINE_CHANNELIZER_H

#include "pipeline/scaling.h"
#include "pipeline/tracker.h"

/* What the stages after it want. */
typedef struct {
  ryle_type type;
  const ryle_layout *layout; /* default: blocked */
  int64_t times;             /* in a block */
  double scale;              /* 0 picks scales that suit the type */
  bool as_recorded;          /* leaves the lower sideband unconjugated */
  const char *variant;
  int64_t first_receiver, first_channel; /* of the feed, among those of the facts */
} spectra_request;

typedef struct {
  bank bank; /* its `output` and `next` are the stage's */
  const flow_format *input;
  tracker delays;
  scaling levels;
  survey dc_survey;
  float *dc, *bandpass; /* NULL if not asked for */
  bool corrected;       /* the filter has had its gains */
  uint8_t *all_flagged; /* device memory */
  const void *latest_samples;
} channelizer;

/* `input` describes a feed, and `facts` the reader that it is a share of. They and `config` must
 * outlive the stage. */
ryle_status channelizer_init(channelizer *stage, lane on, ryle_device *cpu,
                             const ryle_reader_info *facts, const flow_format *input,
                             const ryle_channelizer_config *config, spectra_request request);
void channelizer_free(channelizer *stage);
ryle_status channelizer_take(void *stage, const flow_block *block);

static inline bool channelizer_reads_host(const channelizer *stage) {
  return stage->dc || scaling_is_open(&stage->levels);
}

/* Hands on what was held back, and warns of clipping. The feed must have given a block, and still
 * exist. */
ryle_status channelizer_finish(channelizer *stage, int64_t *clipped);

#endif
