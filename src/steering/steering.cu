/* A thread keeps one receiver's lead for one beam, and takes it through CHANNELS_A_THREAD channels,
 * so that a weight costs two operations in double precision. */
#include "steering/steering_abi.h"

extern "C" __global__ void keep_factors(const steering_call call) {
  long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (index < call.channels * call.polarizations * call.receivers) keep_factor(&call, index);
}

extern "C" __global__ void make_weights(const steering_call call) {
  long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  long long pairs = call.beams * call.receivers, pair = index % pairs;
  long long receiver = pair % call.receivers, first = index / pairs * CHANNELS_A_THREAD;
  double lead = 0;
#pragma unroll
  for (int axis = 0; axis < 3; axis++)
    lead += call.positions[axis * call.receivers + receiver] *
            steered_axis(&call, pair / call.receivers, axis);
  for (long long channel = first; channel < min(first + CHANNELS_A_THREAD, call.channels);
       channel++) {
    double turns = call.frequencies[channel] * lead;
    float real, imag;
    sincospif(-2 * (float)(turns - rint(turns)), &imag, &real);
    for (long long row = channel * call.polarizations; row < (channel + 1) * call.polarizations;
         row++) {
      float2 factor = ((const float2 *)call.kept_factors)[row * call.receivers + receiver];
      ((float2 *)call.weights)[row * pairs + pair] = {factor.x * real - factor.y * imag,
                                                      factor.x * imag + factor.y * real};
    }
  }
}
