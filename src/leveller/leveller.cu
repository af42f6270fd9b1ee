/* A warp takes one block, and decodes it twice: to count, and to write. Neighbouring warps take
 * neighbouring series, which often share bytes. */
#include "kernels/load_sample.cuh"
#include "leveller/leveller_abi.h"

struct block_values {
  const void *samples;
  const unsigned char *lost;
  long long series, first;

  /* Value i of the block, or 0 if it is flagged. */
  __device__ float operator[](unsigned i) const {
    long long time = first + i / SAMPLE_PARTS;
    long long offset = series + SAMPLE_TIME(time) + (i % SAMPLE_PARTS ? SAMPLE_IMAG : SAMPLE_REAL);
    float value = load_value<SAMPLE_BITS, SAMPLE_CODING, SAMPLE_HIGH_FIRST>(samples, offset);
    return lost && lost[time / FLAG_TIMES] ? 0 : value;
  }
};

extern "C" __global__ void level_blocks(const leveller_call call) {
  long long index = (long long)blockIdx.x * WARPS + threadIdx.x / 32;
  if (index >= call.blocks * CHANNELS * INPUTS) return;
  unsigned lane = threadIdx.x % 32;
  long long input = index % INPUTS, channel = index / INPUTS % CHANNELS;
  long long first = call.first_time + index / INPUTS / CHANNELS * BLOCK_TIMES;
  unsigned count = SAMPLE_PARTS * (unsigned)min((long long)BLOCK_TIMES, call.end_time - first);
  const block_values values = {
      call.samples,
      call.flags ? call.flags + (channel / FLAG_CHANNELS * INPUTS + input) * FLAG_BLOCKS : nullptr,
      SAMPLE_RECEIVER(input / POLS) + SAMPLE_POL(input % POLS) + SAMPLE_CHANNEL(channel), first};

  int valid = 0, inner = 0;
#pragma unroll 4
  for (unsigned i = lane; i < count; i += 32) {
    float size = fabsf(values[i]);
    valid += size != 0;
    inner += size == call.inner;
  }
  for (int distance = 16; distance; distance /= 2) {
    valid += __shfl_xor_sync(~0u, valid, distance);
    inner += __shfl_xor_sync(~0u, inner, distance);
  }
  level_pair levels = levels_of(&call, inner, valid);
  float *output = call.output + ((input * CHANNELS + channel) * TIMES + first) * SAMPLE_PARTS;
#pragma unroll 4
  for (unsigned i = lane; i < count; i += 32) {
    float value = values[i];
    output[i] =
        value == 0 ? 0 : copysignf(fabsf(value) == call.inner ? levels.inner : levels.outer, value);
  }
}
