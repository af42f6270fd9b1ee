/* Writes sigproc filterbank files. Part of libryle-io. */
#ifndef RYLE_SIGPROC_H
#define RYLE_SIGPROC_H

#include <ryle/sky.h>

typedef struct ryle_sigproc ryle_sigproc;

typedef struct {
  size_t size;
  bool replace; /* an existing file */
  /* 32, the default: the values as they are. 8: unsigned bytes, in which each channel's Stokes I
   * has a mean of 64 and a standard deviation of 16, as measured without outliers, and anew
   * whenever its level no longer fits. Q, U and V get the same factor and a mean of 128.
   *
   * Values whose Stokes I is NaN, or in 8 bits 0, are missing. They become the running mean. */
  int64_t bits;
  int64_t parameters; /* the file's IFs: 1, the default, for Stokes I, or 4 for I, Q, U and V */
  int64_t channels;
  /* [channel]: evenly spaced centres in Hz, in any order. The file gets the highest first. */
  const double *frequencies;
  double channel_width; /* in Hz; needed only for a single channel */
  ryle_time start;      /* of the first sample */
  double sample_seconds;

  /* The rest is optional. */
  const char *source;    /* cut to 79 bytes */
  const char *telescope; /* a name for which sigproc has a number, such as "Parkes" */
  const ryle_direction *direction;
  const double *azimuth_elevation; /* two angles, at the start */
  const double *dm;                /* that was removed, in pc / cm^3 */
  int64_t beams, beam;             /* the file is number `beam`, from 0, of so many */
  bool aligned;    /* the delays between channels were removed too, which ryle_fold then knows */
  int64_t undated; /* a flag: the start may be unknown, and `tstart` is then 0 */
} ryle_sigproc_config;

/* ryle/output.h tells how the file is named, and what a failure leaves. */
RYLE_API ryle_status ryle_sigproc_create(const char *path, const ryle_sigproc_config *config,
                                         ryle_sigproc **file);

/* Appends any number of times from host memory. `strides` are the distances in floats between
 * times, parameters and channels; NULL means [time][parameter][channel]. */
RYLE_API ryle_status ryle_sigproc_write(ryle_sigproc *file, const float *values, int64_t times,
                                        const int64_t *strides);

/* Makes the times so far readable. */
RYLE_API ryle_status ryle_sigproc_flush(ryle_sigproc *file);

/* As ryle_output_close. It warns if levels moved, or more than 1 in 1000 bytes saturated. */
RYLE_API ryle_status ryle_sigproc_close(ryle_sigproc *file, ryle_status status);

#endif
