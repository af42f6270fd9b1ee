/* The first phase of a tile: the FIR. A thread takes one column through FIR_SPECTRA spectra. */
#pragma once
#include "filter/cuda/fused_tile.cuh"
#include "filter/cuda/input.cuh"
#if TENSOR_CORES
#include "filter/cuda/fir_fp16.cuh"
#else
#include "filter/cuda/fir_fp32.cuh"
#endif

constexpr int FIR_SAMPLES = FIR_SPECTRA + TAPS - 1;

/* Samples STEP apart are a whole number of bytes apart, and that number is always the same. */
constexpr long long STEP_BITS = (long long)STEP * INPUT_TIME_STRIDE * INPUT_BITS;
constexpr bool EVEN_STEPS =
    !HAS_ACCESS_SOURCE && STEP_BITS && STEP_BITS % 8 == 0 && INPUT_REAL + INPUT_IMAG <= 1;

/* The samples at `time` and every STEP after it. */
__device__ __forceinline__ void load_column(const series_reader &reader, long long time,
                                            Fir::Value (&values)[FIR_SAMPLES]) {
  /* Four 10-bit values fill whole bytes, as do eight of any other size. */
  constexpr int GROUP = INPUT_BITS % 8 ? 8 : 1;
  long long index = reader.offset + time * INPUT_TIME_STRIDE;
  const char *first = (const char *)reader.span.samples + index / GROUP * (GROUP * INPUT_BITS / 8);
#if TENSOR_CORES
  if (EVEN_STEPS && SIGNED_BYTE_PAIRS && !reader.span.dc) {
#pragma unroll
    for (int n = 0; n < FIR_SAMPLES; n++)
      values[n] = bytes_as_halves<INPUT_REAL % 2, INPUT_IMAG % 2, LOWER_SIDEBAND>(
          __ldg((const unsigned short *)(first + n * (STEP_BITS / 8))));
    return;
  }
#endif
#pragma unroll
  for (int n = 0; n < FIR_SAMPLES; n++)
    values[n] = Fir::from_sample(reader.corrected(
        EVEN_STEPS ? input_sample(first + n * (STEP_BITS / 8), unsigned(index) % GROUP)
                   : reader.load(time + n * STEP)));
}

/* `put` takes the number of a spectrum among the FIR_SPECTRA, and its value in the column. Both
 * paths use the same arithmetic, so the result does not depend on which one ran. */
template <class Put>
__device__ __forceinline__ void filter_column(const series_reader &reader, const Fir &fir,
                                              long long start, bool flagged, Put put) {
  long long time = buffer_time(reader.span, start), last = (FIR_SAMPLES - 1) * STEP;
  if (!flagged && start >= 0 && start + last < reader.span.times && time + last < TIMES) {
    Fir::Value x[FIR_SAMPLES];
    load_column(reader, time, x);
#pragma unroll
    for (int s = 0; s < FIR_SPECTRA; s++) put(s, fir.sum(x, s));
    return;
  }

  /* History, flags, the wrap of a ring or the end of the samples: one sample at a time. */
  constexpr int AHEAD = 4; /* loads under way at once */
  Fir::Value x[TAPS - 1 + AHEAD] = {};
#pragma unroll 1
  for (int n = 0; n < FIR_SAMPLES; n += AHEAD) {
#pragma unroll
    for (int i = 0; i < TAPS - 1; i++) x[i] = x[i + AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
      x[TAPS - 1 + i] = Fir::from_sample(reader.sample(start + (n + i) * STEP));
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
      if (n + i >= TAPS - 1 && n + i < FIR_SAMPLES) put(n + i - (TAPS - 1), fir.sum(x, i));
  }
}

/* Whether any sample that the tile reads from the buffer is flagged. All threads call it. */
__device__ __forceinline__ bool tile_is_flagged(const filter_span &span, const FusedTile &tile) {
  if (!FLAG_BLOCKS || !span.flags) return false;
  constexpr int SHARERS = THREADS / TILE_SERIES, SAMPLES = (TILE_SPECTRA + TAPS - 1) * STEP;
  constexpr int SHARE = (SAMPLES + SHARERS - 1) / SHARERS;
  int series = threadIdx.x / SHARERS;
  bool flagged = false;
  if (tile.has(series)) {
    series_reader reader(span, tile.input(series), tile.channel(series));
    long long first = delayed_start(&span, reader.input) + (long long)tile.first_spectrum * STEP +
                      threadIdx.x % SHARERS * SHARE;
    flagged = any_lost(reader, first, min(first + SHARE, span.times));
  }
  return __syncthreads_or(flagged);
}

template <class Rows>
__device__ __forceinline__ void filter_tile(const fused_arguments &arguments, const FusedTile &tile,
                                            const Rows &rows) {
  const filter_span &span = arguments.span;
  constexpr int RUNS = TILE_SPECTRA / FIR_SPECTRA;
  bool flagged = tile_is_flagged(span, tile);
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < TILE_SERIES * RUNS * STEP; item += THREADS) {
    /* Neighbouring threads read neighbouring memory. */
    int series = SERIES_LIE_CLOSER ? item % TILE_SERIES : item / (RUNS * STEP);
    unsigned rest = SERIES_LIE_CLOSER ? item / TILE_SERIES : item % (RUNS * STEP);
    int column = rest % STEP, first = rest / STEP * FIR_SPECTRA;
    if (!tile.has(series)) continue;
    series_reader reader(span, tile.input(series), tile.channel(series));
    long long start =
        delayed_start(&span, reader.input) + (long long)(tile.first_spectrum + first) * STEP;
    filter_column(
        reader, Fir(arguments, column), start + column, flagged,
        [&](int s, Fir::Value x) { rows.put(series * TILE_SPECTRA + first, s, column, x); });
  }
}
