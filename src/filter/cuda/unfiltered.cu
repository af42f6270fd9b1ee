/* Passes samples on without a filter bank, and interpolates them if there are several taps. */
#include "filter/cuda/output.cuh"
#include "filter/cuda/stream.cuh"

__device__ inline float2 interpolated(const float2 *samples, const float (&weights)[TAPS]) {
  float2 sum = {};
#pragma unroll
  for (int tap = 0; tap < TAPS; tap++) {
    sum.x = fmaf(weights[tap], samples[tap].x, sum.x);
    sum.y = fmaf(weights[tap], samples[tap].y, sum.y);
  }
  return sum;
}

/* A block covers TIME_LANES times of its series at each step, so that whichever way the two
 * buffers lie, its threads use the whole of each memory sector between them. */
extern "C" __global__ void filter_unfiltered(const filter_span span) {
  constexpr int BLOCK_SERIES = THREADS / TIME_LANES;
  constexpr int GROUPS = (SERIES + BLOCK_SERIES - 1) / BLOCK_SERIES;
  int index = blockIdx.x % GROUPS * BLOCK_SERIES + threadIdx.x / TIME_LANES;
  int input = index % INPUTS, channel = index / INPUTS;
  long long first = (long long)(blockIdx.x / GROUPS) * BLOCK_TIMES;
  constexpr int STAGED = TAPS > 1 ? BLOCK_TIMES + TAPS - 1 : 1;
  __shared__ float2 staged[BLOCK_SERIES][STAGED];
  float2 *own = staged[threadIdx.x / TIME_LANES];
  float weights[TAPS];
  if (TAPS > 1 && index < SERIES) {
    series_reader reader(span, input, channel);
    long long start = delayed_start(&span, input) + first;
    for (int n = threadIdx.x % TIME_LANES; n < STAGED; n += TIME_LANES)
      own[n] = reader.sample(start + n);
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) weights[tap] = input_weights(&span, input, TAPS)[tap];
  }
  if (TAPS > 1) __syncthreads();

  output_counts counts;
  if (index < SERIES) {
    series_reader reader(span, input, channel);
    long long start = delayed_start(&span, input);
    long long time = first + threadIdx.x % TIME_LANES;
    for (int n = 0; n < BLOCK_TIMES && time < span.spectra; n += TIME_LANES, time += TIME_LANES) {
      spectrum_terms terms = terms_of(span, input, channel, time);
      float2 x =
          TAPS > 1 ? interpolated(own + (time - first), weights) : reader.sample(start + time);
      x = weigh(span, terms, input, channel, 0, x);
      store_output(span, input, channel, time, requantise(terms.dither_key, channel, x, counts));
    }
  }
  counts.publish<(TIME_LANES < 32 ? TIME_LANES : 32)>(span, input);
}
