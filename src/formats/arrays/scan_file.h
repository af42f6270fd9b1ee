/* What a file tells of the scan that made its ultrasound: a UFF file's channel data, or the struct
 * `param` that MUST keeps beside an array in a MATLAB file.
 *
 * libryle-io exports these for `ryle ultrasound` alone: the header is not installed. */
#ifndef RYLE_FORMATS_ARRAYS_SCAN_FILE_H
#define RYLE_FORMATS_ARRAYS_SCAN_FILE_H

#include "formats/arrays/array.h"

#include <ryle/ultrasound.h>

typedef struct {
  /* Set by the caller, so that what is not wanted cannot fail. */
  bool wants_probe, wants_waves, wants_start;
  double sound_speed; /* 0: the file's */

  ryle_ultrasound_config config; /* with 0 for what the file does not tell */
  double transmit_rate;          /* waves a second */
  double *probe_tables, *wave_tables;
} scan_file;

/* Free it even on failure. */
RYLE_API ryle_status ryle_scan_file_read(const char *path, const ryle_array_info *array,
                                         scan_file *scan);
RYLE_API void ryle_scan_file_free(scan_file *scan);

#endif
