/* The delays of a filter: those of the cables, and the geometric ones of a phase centre. */
#ifndef RYLE_PIPELINE_TRACKER_H
#define RYLE_PIPELINE_TRACKER_H

#include "pipeline/bank.h"

#include <ryle/pipeline.h>

typedef struct {
  const ryle_channelizer_config *config;
  const ryle_reader_info *input;
  int64_t first_input;  /* of the filter, which may have only a share of them */
  double *late;         /* [receiver][pol], in seconds */
  double *coefficients; /* of the present polynomials */
  int64_t max_delay;    /* in samples; 0 if there are no delays */
  int64_t least, most;  /* the whole samples of the present delays, and 0, lie between these */
  double seconds;       /* for which polynomials serve */
  int64_t renewal;      /* the spectrum that needs new ones */
} tracker;

ryle_observer observer_of(const ryle_channelizer_config *config);

/* The light time from the site to the farthest antenna. */
double array_seconds(const ryle_antennas *antennas);

/* Whether the config asks for any delay. */
bool has_delays(const ryle_channelizer_config *config);

ryle_status tracker_init(tracker *model, const ryle_channelizer_config *config,
                         const ryle_reader_info *input);
void tracker_free(tracker *model);

/* Renews the bank's delays if that is due, and gives the samples that it may take before it is due
 * again. */
ryle_status tracker_steer(tracker *model, bank *stage, int64_t *times);

#endif
