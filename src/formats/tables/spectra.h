/* Tables of spectra: a row for each receiver and channel. */
#ifndef RYLE_FORMATS_TABLES_SPECTRA_H
#define RYLE_FORMATS_TABLES_SPECTRA_H

#include <ryle/output.h>

typedef struct {
  int64_t receivers, channels;
  const double *frequencies;
  const double *velocities; /* in m/s; optional */
  const char *frame, *quantity;
  const double *values, *seconds; /* [receiver][channel]; NaN where there were no seconds */
} spectrum_table;

ryle_status write_spectrum_table(ryle_output *output, const spectrum_table *spectra);

/* Reads the powers of a table whose channels lie as the given ones do, but for their tuning. It
 * uses the counts and the frequencies of `like`. */
ryle_status read_reference_powers(const char *path, const spectrum_table *like, double *powers);

#endif
