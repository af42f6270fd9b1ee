/* Writes UVH5 1.2, one integration at a time. */
#ifndef RYLE_FORMATS_UVH5_OUTPUT_H
#define RYLE_FORMATS_UVH5_OUTPUT_H

#include <ryle/tables.h>

typedef struct uvh5_output uvh5_output;

/* What it points to must outlive the file. */
typedef struct {
  const char *telescope, *source, *history;
  const ryle_antennas *antennas;
  ryle_observer observer;
  const ryle_direction *phase_centre; /* NULL: unprojected */
  int64_t channels;
  const double *frequencies;
  double channel_width;
  int64_t products;
  int32_t product_codes[4]; /* AIPS's: -5 is xx */
} uvh5_header;

/* One baseline. Both are [channel][product]. */
typedef struct {
  float _Complex *visibilities; /* conj(E1) E2 */
  float *nsamples;              /* the valid fraction of the integration; 0 sets the flag */
} uvh5_row;

/* Close the file even if this fails. */
ryle_status uvh5_output_create(const char *path, bool replace, const uvh5_header *header,
                               uvh5_output **file);

/* Several threads call it at once, for different baselines. antenna_1 <= antenna_2. */
typedef void uvh5_row_filler(void *context, int64_t antenna_1, int64_t antenna_2, uvh5_row row);

ryle_status uvh5_write_integration(uvh5_output *file, ryle_time midpoint, double seconds,
                                   uvh5_row_filler *fill, void *context);

ryle_status uvh5_output_close(uvh5_output *file, ryle_status status); /* as ryle_output_close */

#endif
