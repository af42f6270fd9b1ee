/* What every variant of steering gets, and the steps that C and CUDA share. */
#ifndef RYLE_STEERING_STEERING_ABI_H
#define RYLE_STEERING_STEERING_ABI_H

#include "core/codec.h"

/* The pointers are device memory. */
typedef struct {
  long long receivers, polarizations, channels, beams;
  const double *positions;    /* [3][receiver], in light seconds */
  const double *frequencies;  /* [channel] */
  const double *directions;   /* [beam][3] */
  const float *factors;       /* taper / gain: complex [channel][pol][receiver] */
  double turn[3][3];          /* multiplies each direction */
  double centre[3];           /* is then subtracted */
  const unsigned char *flags; /* or NULL */
  long long flag_channels, flag_blocks, used_flag_blocks;
  float *kept_factors; /* scratch: the factors, with 0 for flagged inputs */
  float *weights, *incoherent_weights;
} steering_call;

/* Fills element `index` of the kept factors, and the incoherent weight that goes with it. */
CODEC_FUNCTION void keep_factor(const steering_call *call, long long index) {
  long long receiver = index % call->receivers, row = index / call->receivers;
  long long channel = row / call->polarizations;
  long long inputs = call->receivers * call->polarizations;
  long long input = receiver * call->polarizations + row % call->polarizations;
  long long first_flag = (channel / call->flag_channels * inputs + input) * call->flag_blocks;
  int flagged = 0;
  for (long long i = 0; call->flags && i < call->used_flag_blocks; i++)
    flagged |= call->flags[first_flag + i];
  float real = call->kept_factors[2 * index] = flagged ? 0 : call->factors[2 * index];
  float imag = call->kept_factors[2 * index + 1] = flagged ? 0 : call->factors[2 * index + 1];
  if (call->incoherent_weights)
    call->incoherent_weights[channel * inputs + input] = hypotf(real, imag);
}

/* One axis of the vector whose product with a position is the lead that a beam removes. */
CODEC_FUNCTION double steered_axis(const steering_call *call, long long beam, int axis) {
  const double *s = call->directions + 3 * beam, *row = call->turn[axis];
  return row[0] * s[0] + row[1] * s[1] + row[2] * s[2] - call->centre[axis];
}

#endif
