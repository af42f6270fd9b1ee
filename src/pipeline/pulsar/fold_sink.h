/* Takes the folder's pieces of time on the host, for the overviews and the archives. A piece is a
 * sub-integration or, if the whole input is to be one, a part of it. */
#ifndef RYLE_PIPELINE_PULSAR_FOLD_SINK_H
#define RYLE_PIPELINE_PULSAR_FOLD_SINK_H

#include "pipeline/pulsar/archives.h"
#include "pipeline/pulsar/overview.h"
#include "pipeline/roll.h"

typedef struct {
  const ryle_fold_config *config;
  const ryle_folder_config *folding;
  const spin_model *spin;
  bool replace;
  archives files;
  const char *const *paths; /* NULL if nothing is written */
  roll schedule;
  name_list names;
  overview *views;    /* [receiver] */
  double *whole_sums; /* NULL if each piece is a sub-integration */
  int64_t *whole_counts;
  int64_t pieces, folded; /* so far; the latter counts the samples of all channels */
  double middle;          /* the latest piece's sample */
} fold_sink;

/* What one call of the folder completed. */
typedef struct {
  int64_t pieces;
  int64_t samples; /* that the folder has had */
  double level;
  bool last;
} fold_note;

/* Call fold_sink_close whatever the outcome. The arguments must outlive the sink. */
ryle_status fold_sink_create(fold_sink *sink, const ryle_job *job, const ryle_fold_config *config,
                             const ryle_folder_config *folding, const spin_model *spin);
ryle_status fold_sink_write(fold_sink *sink, const double *sums, const int64_t *counts,
                            const fold_note *note);

/* Finds the pulses and draws the pictures, and fills its part of `result`. */
ryle_status fold_sink_finish(fold_sink *sink, ryle_pulsar_result *result);
ryle_status fold_sink_close(fold_sink *sink, ryle_status status);

#endif
