/* The pulsar's phase along a stream, by a fixed period or a polyco. Times are in samples of the
 * stream, with whole numbers at their middles. Turns count from the last whole one before it. */
#ifndef RYLE_PIPELINE_STAGES_FOLD_SPIN_H
#define RYLE_PIPELINE_STAGES_FOLD_SPIN_H

#include "formats/pulsar/polyco.h"
#include "pipeline/graph/stream.h"

#include <ryle/folder.h>

typedef struct spin_model {
  const stream_info *stream; /* that is folded */
  double dm;
  ryle_time start;   /* of its first sample's span; it may be unknown */
  double lost_times; /* from the middle of the input's first sample to that of the first one here */
  const ryle_polyco *polyco;
  double period;      /* at the start */
  double delay;       /* seconds from the highest channel to the polyco's frequency */
  int64_t first_turn; /* the model's own number for turn 0 */
  int64_t scheduled;  /* the folder has models for the samples before this one */
} spin_model;

/* It refuses a polyco that does not cover the stream. */
ryle_status spin_init(spin_model *spin, const stream_info *stream, double dm, double period,
                      const ryle_polyco *polyco);

/* Gives the folder the models that it needs for the samples before `end`. */
ryle_status spin_schedule(spin_model *spin, ryle_folder *folder, ryle_stream stream, int64_t end);

ryle_status spin_at(const spin_model *spin, double sample, double *turns, double *period);

/* Finds when a turn begins. `sample` starts as a guess, which the polyco must cover. */
ryle_status spin_find(const spin_model *spin, double turn, double *sample, double *period);

#endif
