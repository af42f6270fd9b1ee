/* The argument of the kernels of tensor.cu. */
#ifndef RYLE_DEDISPERSER_CUDA_TENSOR_ABI_H
#define RYLE_DEDISPERSER_CUDA_TENSOR_ABI_H

#include "dedisperser/dedisperser_abi.h"

enum {
  THREAD_POINTS = 32,
  SIMPLE_THREADS = 256, /* of the kernels that do not transform */
  PEAK_POINTS = 1024,   /* that one of their thread blocks searches */
  MATRICES_BYTES = 8 * 4 * 32 * 16,
};

/* An item is one segment of a channel and receiver: (channel * receivers + receiver) * segments +
 * segment. Complex values are words of two fp16 parts. */
typedef struct {
  dedisperser_span span;
  void *matrices;
  unsigned *chirps;             /* [dm][channel][bin], in the order in which threads take them */
  unsigned *spectra, *voltages; /* [item][pol][point]: before the rows' transforms, and after */
  unsigned *peaks;              /* [item][pol]: the bits of the largest part's magnitude */
  float *parts;                 /* [item][product][sum], where the kernel's sums are too short */
  long long first_item, items;
  int dm;
} tensor_chunk;

#endif
