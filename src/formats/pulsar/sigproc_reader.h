/* Reads a run of sigproc files as one stream of floats. */
#ifndef RYLE_FORMATS_PULSAR_SIGPROC_READER_H
#define RYLE_FORMATS_PULSAR_SIGPROC_READER_H

#include "formats/pulsar/sigproc_keywords.h"

#include <ryle/pulsar.h>

typedef struct {
  sigproc_keywords keywords; /* of the first file */
  int64_t products;          /* 1 or 4; two IFs are added up */
  int64_t first_time, times; /* the selection */
  ryle_time start;           /* of its first sample's span; it may be unknown */
  ryle_direction direction;  /* all zeros if unknown */
  bool aligned;              /* the file says that its channels are */

  const char *const *paths;
  int64_t path_count, next_path;
  FILE *file;
  int64_t header_bytes, file_times, file_time; /* of that file; the last is the next to read */
  int64_t passed;                              /* times, in all files */
} sigproc_reader;

/* Call sigproc_reader_close whatever the outcome. The input's paths must outlive the reader. */
ryle_status sigproc_reader_open(sigproc_reader *reader, const ryle_sigproc_input *input);
void sigproc_reader_close(sigproc_reader *reader);

/* Fills the first `times` of [product][channel][stride], which the selection must still have.
 * Values that are not finite get a flag in [channel][stride], and are counted in `flagged`. */
ryle_status sigproc_reader_read(sigproc_reader *reader, int64_t times, int64_t stride,
                                float *values, uint8_t *flags, int64_t *flagged);

#endif
