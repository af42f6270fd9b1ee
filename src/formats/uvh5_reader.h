/* Reads UVH5 of versions 0.1 to 1.2, a batch of rows at a time. A row is a baseline at one time. */
#ifndef RYLE_FORMATS_UVH5_READER_H
#define RYLE_FORMATS_UVH5_READER_H

#include "formats/hdf5_input.h"

#include <ryle/sky.h>

enum { UVH5_MOST_PRODUCTS = 16 };

typedef struct {
  bool phased;
  const char *frame; /* as FITS names it; NULL if the centre is not fixed on the sky */
  double equinox;
  ryle_direction direction;
} uvh5_centre;

typedef struct {
  hdf5_input *file;
  int64_t rows, channels, products;
  double product_codes[UVH5_MOST_PRODUCTS];
  double *frequencies, *widths;
  ryle_observer observer; /* its site may be NaN */
  char telescope[72];
  uvh5_centre centre; /* the first row's */
  double centre_id;

  int64_t batch_rows;
  double *uvw;   /* [row][3], in metres */
  double *times; /* Julian dates */
  double *antennas[2], *centre_ids;
  float *visibilities; /* [row][channel][product], complex; the next two are shaped alike */
  float *weights;
  uint8_t *flags;
} uvh5_reader;

/* Close the reader even if this fails. It starts zeroed. */
ryle_status uvh5_reader_open(const char *path, uvh5_reader *reader);
void uvh5_reader_close(uvh5_reader *reader);

/* These fill the batch from row `first`: what describes the rows, and their data. */
ryle_status uvh5_read_rows(uvh5_reader *reader, int64_t first, int64_t rows);
ryle_status uvh5_read_data(uvh5_reader *reader, int64_t first, int64_t rows);

#endif
