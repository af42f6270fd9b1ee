/* The arguments of the beamformer's CUDA kernels, for the host and the device. */
#ifndef RYLE_BEAMFORMER_CUDA_BEAMFORM_ABI_H
#define RYLE_BEAMFORMER_CUDA_BEAMFORM_ABI_H

#include "kernels/operands_abi.h"

enum {
  TILE_TIMES = 128,
  STAGE_ROW_BYTES = 128, /* of one beam's weights in a stage: four steps of the tensor cores */
  /* Each half of a tile adds up its Stokes parameters in rows of 32 floats and a gap. */
  EXCHANGE_ROWS = 64,
  EXCHANGE_ROW_FLOATS = 36,
  EXCHANGE_BYTES = 2 * EXCHANGE_ROWS * EXCHANGE_ROW_FLOATS * 4,
  AUXILIARY_THREADS = 256,
};

typedef struct __attribute__((aligned(64))) {
  unsigned char sample_map[128], weight_map[128]; /* Hopper only */
  const unsigned char *samples;
  const unsigned char *weights; /* [channel][pol][beam][receiver], as operands */
  const int *weight_terms;      /* [channel][pol][beam], padded to whole tiles */
  void *output;
  unsigned long long *clipped;
  unsigned *drawn_pairs; /* of tiles, or NULL; Hopper only */
  float scale;
  int times, first_channel;
} beamform_arguments;

typedef struct {
  const unsigned char *from;
  unsigned *operands;
  int *weight_terms;
  int times, first_channel;
} pack_arguments;

typedef struct {
  const unsigned char *samples;
  const float *weights;
  float *powers; /* [channel][parameter][time] */
  int times;
} incoherent_arguments;

/* Adds `ratio` neighbours in each row of `parts`, of which only the first `valid` hold anything. */
typedef struct {
  const float *parts;
  float *sums;
  long long rows;
  int row_parts, valid, ratio;
} integrate_arguments;

#endif
