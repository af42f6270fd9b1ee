/* Passes samples on without filtering. */
#include "filter/cuda/output.cuh"
#include "filter/cuda/stream.cuh"

/* A block covers TIME_LANES times of its series at each step, so that whichever way the two
 * buffers lie, its threads use the whole of each memory sector between them. */
extern "C" __global__ void filter_unfiltered(const filter_span span) {
  constexpr int BLOCK_SERIES = THREADS / TIME_LANES;
  constexpr int GROUPS = (SERIES + BLOCK_SERIES - 1) / BLOCK_SERIES;
  int index = blockIdx.x % GROUPS * BLOCK_SERIES + threadIdx.x / TIME_LANES;
  int input = index % INPUTS, channel = index / INPUTS;
  output_counts counts;
  if (index < SERIES) {
    series_reader reader(span, input, channel);
    long long start = delayed_start(&span, input);
    long long time = (long long)(blockIdx.x / GROUPS) * BLOCK_TIMES + threadIdx.x % TIME_LANES;
    for (int n = 0; n < BLOCK_TIMES && time < span.spectra; n += TIME_LANES, time += TIME_LANES) {
      spectrum_terms terms = terms_of(span, input, channel, time);
      float2 x = weigh(span, terms, input, channel, 0, reader.sample(start + time));
      store_output(span, input, channel, time, requantise(terms.dither_key, channel, x, counts));
    }
  }
  counts.publish<(TIME_LANES < 32 ? TIME_LANES : 32)>(span, input);
}
