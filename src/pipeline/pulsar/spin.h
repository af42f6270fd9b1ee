/* The pulsar's phase along a series, by a fixed period or a polyco. Times are in samples of the
 * series, with whole numbers at their middles. Turns count from the last whole one before it. */
#ifndef RYLE_PIPELINE_PULSAR_SPIN_H
#define RYLE_PIPELINE_PULSAR_SPIN_H

#include "pipeline/pulsar/series.h"

#include <ryle/folder.h>

typedef struct {
  const series_format *format;
  const ryle_polyco *polyco;
  double period;      /* at the start */
  double delay;       /* seconds from the highest channel to the polyco's frequency */
  int64_t first_turn; /* the model's own number for turn 0 */
  int64_t scheduled;  /* the folder has models for the samples before this one */
} spin_model;

/* It refuses a polyco that does not cover the series. */
ryle_status spin_init(spin_model *spin, const series_format *format, double period,
                      const ryle_polyco *polyco);

/* Gives the folder the models that it needs for the samples before `end`. */
ryle_status spin_schedule(spin_model *spin, ryle_folder *folder, ryle_stream stream, int64_t end);

ryle_status spin_at(const spin_model *spin, double sample, double *turns, double *period);

/* Finds when a turn begins. `sample` starts as a guess, which the polyco must cover. */
ryle_status spin_find(const spin_model *spin, double turn, double *sample, double *period);

#endif
