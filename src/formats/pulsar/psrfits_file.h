/* What the parts of the PSRFITS writer share. They exist only in a build with cfitsio. */
#ifndef RYLE_FORMATS_PULSAR_PSRFITS_FILE_H
#define RYLE_FORMATS_PULSAR_PSRFITS_FILE_H

#include "formats/output.h"
#include "formats/pulsar/psrfits.h"
#include "formats/pulsar/rotation.h"
#include "formats/sigproc_levels.h"

#include <fitsio.h>

/* The columns of the SUBINT table. After DATA, fold mode has PERIOD, and 8-bit search mode the
 * levels that restore the input's units. */
enum { TSUBINT = 1, OFFS_SUB, RA_SUB, DEC_SUB, DAT_FREQ, DAT_WTS, DAT_OFFS, DAT_SCL, DATA };
enum { PERIOD = DATA + 1, ORIG_OFF = DATA + 1, ORIG_SCL };

enum { FITS_RECORD_BYTES = 2880 };

/* Of 8-bit search mode. */
typedef struct {
  float factor, gain; /* for one unit of the input: the levels' codes, and the file's units */
  float excess;       /* one over the gain that the highest peak needed */
  int64_t peaks;
  double quiet; /* seconds since the latest */
} channel_gain;

struct psrfits {
  psrfits_config config;
  ryle_output *output;
  fitsfile *fits;
  int status; /* cfitsio's; after a failure, its calls do nothing */
  int64_t rows;
  int64_t first_row_byte, row_bytes;
  double seconds; /* that the file spans */
  float *values;  /* fold mode: [bin]; search mode: a row's [time][product][channel] */
  float *weights, *offsets, *scales;
  double *megahertz;
  void *codes;

  rotation *rotation;   /* fold mode */
  double first_seconds; /* from the start to that of the first row */

  int64_t times, row_times, held; /* search mode: in the file, in a row, and waiting */
  sigproc_levels levels;
  channel_gain *gains;
  float *extremes; /* [2][product][channel] */
  float *original; /* the same shape: ORIG_OFF and ORIG_SCL */
};

ryle_status psrfits_outcome(const psrfits *file);

/* Appends a row with the file's offsets, scales and `length` codes for each series. */
ryle_status psrfits_add_row(psrfits *file, double seconds, double offset, const float *weights,
                            int type, int64_t length);

/* Each mode's part of creating a file; and writing the samples that wait. */
ryle_status psrfits_prepare_fold(psrfits *file);
ryle_status psrfits_prepare_search(psrfits *file);
ryle_status psrfits_write_held(psrfits *file);

/* These write all that comes before the SUBINT table's rows; the lengths in the headers; and the
 * table of polynomials after the rows. */
ryle_status psrfits_begin(psrfits *file);
void psrfits_put_lengths(psrfits *file);
ryle_status psrfits_put_polynomials(psrfits *file);

#endif
