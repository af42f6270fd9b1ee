/* A folder, as its public functions see it. */
#ifndef RYLE_FOLDER_BLOCK_H
#define RYLE_FOLDER_BLOCK_H

#include "folder/problem.h"

#include <ryle/folder.h>

_Static_assert((int)PHASE_TERMS == (int)RYLE_MAX_PHASE_TERMS, "kernels cannot see folder.h");

/* How far a model's period may be from the config's. */
static const double PERIOD_TOLERANCE = 0.01;

typedef struct {
  int64_t from;
  phase_model model;
  double *channels; /* the host's copy of the model's */
} scheduled_model;

struct ryle_folder {
  ryle_device *device;
  const folder_variant *variant;
  void *state;
  folder_span span; /* its position and first_open are the stream's */
  double period, least_delay, most_delay;
  scheduled_model *models; /* the first applies to the next sample, or did to the latest */
  int64_t model_count;
  int64_t begun; /* sub-integrations that any sample has reached */
};

/* Frees the models' tables, from the first one on. It leaves the list as it is. */
void free_models(ryle_folder *folder, ryle_stream stream, int64_t count);

/* Counts in one sub-integration. It has `products` times as many sums, of the same size. */
static inline int64_t subintegration_counts(const folder_problem *problem) {
  return problem->receivers * problem->channels * problem->bins;
}

#endif
