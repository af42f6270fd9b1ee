/* The files of dedispersed samples: one .npy array, or a filterbank or PSRFITS for each DM and
 * receiver. */
#ifndef RYLE_PIPELINE_PULSAR_SEARCH_FILES_H
#define RYLE_PIPELINE_PULSAR_SEARCH_FILES_H

#include "pipeline/pulsar/series.h"

#include <ryle/output.h>
#include <ryle/sigproc.h>

typedef struct {
  const series_format *format;
  ryle_npy *npy;
  float *rows; /* a few times, as the array has them */
  struct {
    ryle_sigproc *filterbank;
    psrfits *fits;
  } * each;
} search_files;

/* Call search_files_close whatever the outcome. */
ryle_status search_files_create(search_files *files, const series_format *format,
                                const char *const *paths, bool replace, int64_t bits);

/* `values` is a whole buffer, in host memory. */
ryle_status search_files_write(search_files *files, const float *values, int64_t times);
ryle_status search_files_close(search_files *files, ryle_status status);

#endif
