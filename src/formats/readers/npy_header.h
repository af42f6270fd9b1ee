/* The header of NumPy's .npy: a Python dictionary of descr, fortran_order and shape. */
#ifndef RYLE_FORMATS_READERS_NPY_HEADER_H
#define RYLE_FORMATS_READERS_NPY_HEADER_H

#include "formats/readers/byte_input.h"

#include <ryle/samples.h>

#define NPY_MAGIC "\x93NUMPY"

typedef struct {
  char descr[16];
  bool fortran_order;
  int rank;
  int64_t shape[RYLE_MAX_RANK];
  int64_t bytes; /* of the header */
} npy_header;

ryle_status read_npy_header(byte_input *input, int64_t offset, npy_header *header);

#endif
