/* The kernels for what is carried from call to call. Each variant's source includes them, so that
 * one compilation serves; module.c launches them. */
#pragma once

#include "filter/cuda/input.cuh"

constexpr int WINDOW = TAPS * STEP;

/* Whether a relative sample from `first` to before `end`, and not in the history, is lost. */
__device__ inline bool any_lost(const series_reader &reader, long long first, long long end) {
  if (end > reader.span.times) return true;
  first = reader.span.first_time + (first > 0 ? first : 0);
  end += reader.span.first_time;
  return reader.any_flagged(first, end < TIMES ? end : TIMES) ||
         reader.any_flagged(first > TIMES ? first - TIMES : 0, end - TIMES);
}

/* A block has one series, and a thread one spectrum. The block searches the history together. */
extern "C" __global__ void filter_write_flags(const filter_span span) {
  __shared__ bool lost[STREAM_THREADS];
  int series = blockIdx.x % SERIES;
  long long first_spectrum = (long long)(blockIdx.x / SERIES) * STREAM_THREADS;
  series_reader reader(span, series / INPUT_CHANNELS, series % INPUT_CHANNELS);
  long long first = delayed_start(&span, reader.input) + first_spectrum * STEP;
  long long spectrum = first_spectrum + threadIdx.x, start = first + threadIdx.x * STEP;
  lost[threadIdx.x] = spectrum < span.spectra && any_lost(reader, start, start + WINDOW);
  __syncthreads();

  for (int n = threadIdx.x; n < (STREAM_THREADS - 1) * STEP + WINDOW && first + n < 0;
       n += STREAM_THREADS)
    if (__float_as_uint(*reader.history_slot(first + n)) == FILTER_LOST)
      for (int s = max(n / STEP - TAPS + 1, 0); s <= min(n / STEP, STREAM_THREADS - 1); s++)
        lost[s] = true;
  __syncthreads();

  long long row = (long long)reader.channel * INPUTS + reader.input;
  if (spectrum < span.spectra)
    span.output_flags[row * OUTPUT_TIMES + span.first_output + spectrum] = lost[threadIdx.x];
}

/* A thread has one of the latest samples of one series. */
extern "C" __global__ void filter_save_history(const filter_span span) {
  long long count = span.times < HISTORY_TIMES ? span.times : HISTORY_TIMES;
  long long index = (long long)blockIdx.x * STREAM_THREADS + threadIdx.x;
  if (index >= count * SERIES) return;
  int series = (int)(index / count);
  long long relative = span.times - count + index % count;
  series_reader reader(span, series / INPUT_CHANNELS, series % INPUT_CHANNELS);
  float2 x = {};
  if (!reader.recorded(relative, x))
    x.x = __uint_as_float(FILTER_LOST);
  else if (__float_as_uint(x.x) == FILTER_LOST)
    x.x = __uint_as_float(FILTER_LOST >> 1); /* another NaN */
  if (REAL_SAMPLES)
    *reader.history_slot(relative) = x.x;
  else
    *(float2 *)reader.history_slot(relative) = x;
}

extern "C" __global__ void filter_move_position(const filter_span span) {
  *span.position += span.times;
}
