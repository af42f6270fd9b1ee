/* What the kernels need to know of a batch of trials. */
#ifndef RYLE_SEARCHER_CUDA_TABLES_H
#define RYLE_SEARCHER_CUDA_TABLES_H

#include "searcher/cuda/kernels_abi.h"
#include "searcher/problem.h"

_Static_assert((int)ROW_CHANNELS == (int)MOST_SUBBAND_CHANNELS &&
                   SUBBAND_GROUP % SUBBANDS_IN_STEP == 0,
               "kernels cannot see problem.h");

typedef struct {
  int64_t first_trial, trials;
  int ring;
  int64_t elements; /* of all rows of one beam */
  int64_t job_count, tile_count;
  /* Device memory. */
  row_job *jobs;
  row_group *groups;
  row_layout *layouts;
  trial_tile *tiles;
  int *granules;
  unsigned short *places;
} batch_tables;

/* What the rows of a batch take for one beam. */
int64_t count_elements(const search_problem *problem, const trial_batch *batch);

/* Free them also after a failure. */
ryle_status batch_tables_from(ryle_device *device, const search_problem *problem,
                              const trial_batch *batch, batch_tables *tables, int64_t *held_bytes);
void batch_tables_free(ryle_device *device, batch_tables *tables);

#endif
