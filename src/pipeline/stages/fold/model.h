/* What is known of a pulsar: its DM, and a period, polynomials or a timing model. */
#ifndef RYLE_PIPELINE_STAGES_FOLD_MODEL_H
#define RYLE_PIPELINE_STAGES_FOLD_MODEL_H

#include "formats/pulsar/tempo2.h"
#include "pipeline/graph/stage.h"

typedef struct pulsar_model {
  double period;             /* if it is fixed; else 0 */
  const ryle_polyco *polyco; /* of a par file alone, it comes with model_cover */
  ephemeris par;             /* its text is NULL if there is none */
  double dm;                 /* that is removed */
  double own_dm;             /* that the polynomials hold */
  const char *name;          /* or NULL */

  ryle_polyco *read;
  tempo2_runner tempo2;
} pulsar_model;

/* The model lasts as long as the graph. `polyco` is optional, and takes the predictor's place. A DM
 * of NaN is the model's own, or 0. `site` may be NULL. */
ryle_status model_create(stage *owner, ryle_beam_pulsar wanted, const ryle_polyco *polyco,
                         const char *site, pulsar_model **model);

static inline bool has_phases(const pulsar_model *model) {
  return model->period != 0 || model->polyco || model->par.text;
}

/* Refuses polynomials for another site, and warns of those for another pulsar than `source`, which
 * may be NULL. */
ryle_status check_model(const pulsar_model *model, const stream_info *stream, const char *source);

/* Makes sure that a par file's polynomials are there for `time`, and gives the seconds from then
 * for which no more are needed. */
ryle_status model_cover(pulsar_model *model, const stream_band *band, ryle_time time,
                        double *seconds);

#endif
