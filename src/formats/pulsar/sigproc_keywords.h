/* The header of a sigproc filterbank or time series, as it is read. */
#ifndef RYLE_FORMATS_PULSAR_SIGPROC_KEYWORDS_H
#define RYLE_FORMATS_PULSAR_SIGPROC_KEYWORDS_H

#include <ryle/status.h>

#include <stdio.h>

/* The members have sigproc's names and units. Numbers that the file lacks are NaN. */
typedef struct {
  char source_name[256], rawdatafile[256];
  int32_t telescope_id, data_type, barycentric, nbits, nchans, nifs;
  int8_t is_signed;
  double tstart, tsamp, fch1, foff, refdm, src_raj, src_dej;
  int64_t header_bytes;
} sigproc_keywords;

/* Checks them too, and leaves the file at its first sample. */
ryle_status read_sigproc_keywords(const char *path, FILE *file, sigproc_keywords *keywords);

#endif
