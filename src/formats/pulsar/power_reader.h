/* Reads a run of sigproc files, or of search-mode PSRFITS, as one stream of floats. */
#ifndef RYLE_FORMATS_PULSAR_POWER_READER_H
#define RYLE_FORMATS_PULSAR_POWER_READER_H

#include "formats/input_guard.h"

#include <ryle/pulsar.h>

typedef struct {
  int64_t products; /* 1 or 4; two polarisations' powers are added up */
  int64_t channels, times;
  ryle_detection detection; /* 0 if there are four products, and the file does not tell which */
  double *frequencies;      /* [channel], in Hz; zeros if unknown */
  double channel_width, sample_seconds;
  ryle_time start; /* of the first sample's span; it may be unknown */
  double dm;       /* that the file says was removed, or 0 */
  bool aligned;    /* the delays between its channels were removed too */
  bool barycentric;
  char source[80], telescope[80], frontend[80]; /* these and the feeds may be empty */
  char feeds[3];
  ryle_direction direction; /* all zeros if unknown */
} power_header;

typedef struct power_file power_file;

typedef struct {
  power_header header; /* its times and start are those of the selection */
  int64_t first_time;  /* of the selection */

  const char *const *paths;
  int64_t path_count, next_path;
  input_guard *guard;
  power_file *file;
  int64_t file_time; /* the next to read in that file */
  int64_t passed;    /* times, in all files */
} power_reader;

/* Call power_reader_close whatever the outcome. The input's paths must outlive the reader. */
ryle_status power_reader_open(power_reader *reader, const ryle_sigproc_input *input);
void power_reader_close(power_reader *reader);

/* Fills the first `times` of [product][channel][stride], which the selection must still have. What
 * is missing or not finite becomes 0, and is counted in `flagged`. If that is not 0, `flags`,
 * [channel][stride], tells which. */
ryle_status power_reader_read(power_reader *reader, int64_t times, int64_t stride, float *values,
                              uint8_t *flags, int64_t *flagged);

#endif
