/* The matrix times the frames, in as few pieces of pixels as the device's memory allows. */
#ifndef RYLE_ULTRASOUND_MATRIX_PIECES_H
#define RYLE_ULTRASOUND_MATRIX_PIECES_H

#include <ryle/beamformer.h>
#include <ryle/echo_model.h>
#include <ryle/ultrasound.h>

typedef struct {
  /* Set by the caller. */
  ryle_device *device;
  ryle_stream stream;
  const ryle_ultrasound_config *config;
  ryle_echo_model *model; /* NULL if the config reads a matrix */
  int64_t pixels, columns;

  ryle_beamformer *beamformer;
  int64_t piece_pixels;
  void *rows;      /* a piece on its way to the beamformer; NULL once that keeps the whole matrix */
  void *products;  /* [pixel][frame] */
  float *transfer; /* on the host, for some rows of either */
  int64_t transfer_floats;
  float *row_scales; /* by which the rows of the caller's matrix were multiplied */
} matrix_pieces;

/* Free them even on failure. */
ryle_status pieces_allocate(matrix_pieces *self);
void pieces_free(matrix_pieces *self);

/* `columns` is [frame][column] on the device. The call's images get scale x the product. */
ryle_status pieces_apply(matrix_pieces *self, const void *columns, double scale,
                         const ryle_ultrasound_args *call);

#endif
