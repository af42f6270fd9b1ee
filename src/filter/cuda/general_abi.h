/* The general path works through a span in chunks, each a run of tiles. A tile is TILE_SPECTRA
 * spectra of one series; they are numbered with the input fastest, then time, then channel. */
#ifndef RYLE_FILTER_CUDA_GENERAL_ABI_H
#define RYLE_FILTER_CUDA_GENERAL_ABI_H

#include "filter/filter_abi.h"

enum {
  GENERAL_THREADS = 256,
  FINISH_ROWS = 32,      /* a block of the last kernel has this many spectra, */
  FINISH_CHANNELS = 256, /* and this many of their channels */
};

typedef struct {
  filter_span span;
  float *folded;     /* the FIR's output: [tile][spectrum][STEP][part] */
  const float *bins; /* its transform: [tile][spectrum][BINS], complex */
  long long first_tile, tiles;
} general_chunk;

#endif
