/* The argument of the fused kernels. */
#ifndef RYLE_FILTER_CUDA_FUSED_ABI_H
#define RYLE_FILTER_CUDA_FUSED_ABI_H

#include "filter/filter_abi.h"

typedef struct {
  filter_span span;
  void *table;        /* the transform's constants, which filter_make_table writes once */
  void *half_weights; /* for the FIR in fp16: [tap / 8][column][tap % 8] */
} fused_arguments;

/* Thread blocks go through this many neighbouring series before they move on in time. Their
 * outputs then merge into whole lines in the L2 cache, which also still holds the samples that the
 * next tile in time shares with this one. */
enum { NEIGHBOUR_SERIES = 16 };

#endif
