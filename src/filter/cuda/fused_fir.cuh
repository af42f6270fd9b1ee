/* The first phase of a tile: the FIR. A thread takes one column through several spectra. */
#pragma once
#include "filter/cuda/fir_fp16.cuh"
#include "filter/cuda/fir_fp32.cuh"
#include "filter/cuda/fused_tile.cuh"
#include "filter/cuda/input.cuh"

/* Samples STEP apart are a whole number of bytes apart, and that number is always the same. */
constexpr long long STEP_BITS = (long long)STEP * INPUT_TIME_STRIDE * INPUT_BITS;
constexpr bool EVEN_STEPS =
    !HAS_ACCESS_SOURCE && STEP_BITS && STEP_BITS % 8 == 0 && INPUT_REAL + INPUT_IMAG <= 1;
constexpr bool SIGNED_BYTE_PAIRS =
    INPUT_PAIRED && INPUT_BITS == 8 && INPUT_CODING == CODING_TWOS_COMPLEMENT;

/* The samples at `time`, which is relative sample `start`, and every STEP after it. */
template <class Fir, int N>
__device__ __forceinline__ void load_column(const series_reader &reader, long long time,
                                            long long start, typename Fir::Value (&values)[N]) {
  /* Four 10-bit values fill whole bytes, as do eight of any other size. */
  constexpr int GROUP = INPUT_BITS % 8 ? 8 : 1;
  long long index = reader.offset + time * INPUT_TIME_STRIDE;
  const char *first = (const char *)reader.span.samples + index / GROUP * (GROUP * INPUT_BITS / 8);
#pragma unroll
  for (int n = 0; n < N; n++) {
    const char *from = first + n * (STEP_BITS / 8);
    if constexpr (!ROTATES && EVEN_STEPS && SIGNED_BYTE_PAIRS && sizeof values[0] == 4)
      values[n] = bytes_as_halves<INPUT_REAL % 2, INPUT_IMAG % 2, LOWER_SIDEBAND>(
          __ldg((const unsigned short *)from));
    else
      values[n] = Fir::from_sample(reader.rotated(
          reader.corrected(EVEN_STEPS ? load_sample<FORMAT_OF(INPUT)>(from, unsigned(index) % GROUP)
                                      : reader.load(time + n * STEP)),
          start + n * STEP));
  }
}

/* Filters Fir::SPECTRA spectra into the rows from `first_row`. Both paths use the same arithmetic,
 * so the result does not depend on which one ran. */
template <class Fir, class Rows>
__device__ __forceinline__ void filter_column(const series_reader &reader, const Fir &fir,
                                              long long start, bool flagged, const Rows &rows,
                                              int first_row, int column) {
  constexpr int SAMPLES = Fir::SPECTRA + TAPS - 1;
  long long time = buffer_time(reader.span, start), last = (SAMPLES - 1) * STEP;
  if (!flagged && start >= 0 && start + last < reader.span.times && time + last < TIMES) {
    typename Fir::Value x[SAMPLES];
    load_column<Fir>(reader, time, start, x);
#pragma unroll
    for (int s = 0; s < Fir::SPECTRA; s++) rows.put(first_row, s, column, fir.sum(x, s));
    return;
  }

  /* History, flags, the wrap of a ring or the end of the samples: one sample at a time. */
  constexpr int AHEAD = 4; /* loads under way at once */
  typename Fir::Value x[TAPS - 1 + AHEAD] = {};
#pragma unroll 1
  for (int n = 0; n < SAMPLES; n += AHEAD) {
#pragma unroll
    for (int i = 0; i < TAPS - 1; i++) x[i] = x[i + AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
      x[TAPS - 1 + i] = Fir::from_sample(reader.sample(start + (n + i) * STEP));
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
      if (n + i >= TAPS - 1 && n + i < SAMPLES)
        rows.put(first_row, n + i - (TAPS - 1), column, fir.sum(x, i));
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

template <class Fir, class Rows>
__device__ __forceinline__ void filter_columns(const fused_arguments &arguments,
                                               const FusedTile &tile, bool flagged,
                                               const Rows &rows) {
  const filter_span &span = arguments.span;
  constexpr int RUNS = TILE_SPECTRA / Fir::SPECTRA;
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < TILE_SERIES * RUNS * STEP; item += THREADS) {
    /* Neighbouring threads read neighbouring memory. */
    int series = SERIES_LIE_CLOSER ? item % TILE_SERIES : item / (RUNS * STEP) % TILE_SERIES;
    unsigned rest = SERIES_LIE_CLOSER ? item / TILE_SERIES : item;
    int column = rest % STEP, first = rest / STEP % RUNS * Fir::SPECTRA;
    if (!tile.has(series)) continue;
    series_reader reader(span, tile.input(series), tile.channel(series));
    if (sizeof(typename Fir::Value) == 4) reader.dc = {};
    long long start =
        delayed_start(&span, reader.input) + (long long)(tile.first_spectrum + first) * STEP;
    filter_column(reader, Fir(arguments, column), start + column, flagged, rows,
                  series * TILE_SPECTRA + first, column);
  }
}

template <class Rows>
__device__ __forceinline__ void filter_tile(const fused_arguments &arguments, const FusedTile &tile,
                                            const Rows &rows) {
  bool flagged = tile_is_flagged(arguments.span, tile);
  /* Rounding a sample less its DC to fp16 errs alike each time, which adds up in the centre bin. */
  if constexpr (TENSOR_CORES)
    if (!arguments.span.dc) return filter_columns<HalfFir>(arguments, tile, flagged, rows);
  filter_columns<FloatFir>(arguments, tile, flagged, rows);
}
