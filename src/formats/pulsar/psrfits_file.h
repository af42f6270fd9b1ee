/* What the parts of the PSRFITS writer share. They exist only in a build with cfitsio. */
#ifndef RYLE_FORMATS_PULSAR_PSRFITS_FILE_H
#define RYLE_FORMATS_PULSAR_PSRFITS_FILE_H

#include "formats/pulsar/psrfits.h"

#include <ryle/output.h>

#include <fitsio.h>

/* The columns of the SUBINT table. PERIOD is the last, and only in fold mode. */
enum { TSUBINT = 1, OFFS_SUB, RA_SUB, DEC_SUB, DAT_FREQ, DAT_WTS, DAT_OFFS, DAT_SCL, DATA, PERIOD };

struct psrfits {
  psrfits_config config;
  ryle_output *output;
  fitsfile *fits;
  int status; /* cfitsio's; after a failure, its calls do nothing */
  int64_t rows, times;
  int64_t row_times, held; /* search mode: the samples of a row, and those that wait */
  double seconds;          /* that the file spans */
  float *values;           /* of a row: [product][channel][time or bin] */
  float *weights, *offsets, *scales;
  double *megahertz;
  void *codes;
};

/* These write the primary header, the HISTORY table and the start of the SUBINT table; and, after
 * its rows, the lengths and the POLYCO table. */
ryle_status psrfits_begin(psrfits *file);
void psrfits_end(psrfits *file);

#endif
