/* The files of folded profiles: one .npy array, or PSRFITS for each receiver; or none. */
#ifndef RYLE_PIPELINE_PULSAR_ARCHIVES_H
#define RYLE_PIPELINE_PULSAR_ARCHIVES_H

#include "pipeline/pulsar/spin.h"

#include <ryle/output.h>

typedef struct {
  const spin_model *spin;
  int64_t bins;
  ryle_npy *npy;
  psrfits **each;
  float *profiles, *weights;
  int64_t count; /* of sub-integrations so far */
} archives;

/* As the folder gives it. */
typedef struct {
  const double *sums;
  const int64_t *counts;
  double level;
  double middle; /* the sample near which it lies */
} subintegration;

/* `paths` may be NULL. Call archives_close whatever the outcome. */
ryle_status archives_create(archives *files, const spin_model *spin, int64_t bins,
                            const char *const *paths, bool replace);
ryle_status archives_write(archives *files, const subintegration *folded);
ryle_status archives_close(archives *files, ryle_status status);

#endif
