/* The last phase of a tile: from bins to the output. A thread keeps to STORE_SPECTRA spectra of one
 * series, which are one store in the blocked layout, and walks through the channels. */
#pragma once
#include "filter/cuda/fused_tile.cuh"
#include "filter/cuda/output.cuh"
#include "kernels/vector.cuh"

/* One spectrum's terms, with the phase in radians. */
struct alignas(16) RowTerms {
  float offset, slope;
  unsigned dither_key;
};

__device__ __forceinline__ void find_row_terms(const filter_span &span, const FusedTile &tile,
                                               RowTerms (&terms)[ROWS]) {
  for (int row = threadIdx.x; row < ROWS; row += THREADS) {
    int series = row / TILE_SPECTRA;
    if (!tile.has(series)) continue;
    spectrum_terms found = terms_of(span, tile.input(series), tile.channel(series),
                                    tile.first_spectrum + row % TILE_SPECTRA);
    float turns = found.ramp.offset - rintf(found.ramp.offset);
    terms[row] = {6.283185307f * turns, 6.283185307f * found.ramp.slope, found.dither_key};
  }
}

struct Finisher {
  static constexpr unsigned ALL_VALID = (1 << STORE_SPECTRA) - 1;
  const filter_span &span;
  int input, channel, spectrum;
  unsigned valid = 0; /* a bit for each spectrum that lies inside the span */
  RowTerms terms[STORE_SPECTRA];
  const float2 *gains;
  output_word *first;
  output_counts counts;

  __device__ __forceinline__ Finisher(const filter_span &span, const FusedTile &tile,
                                      const RowTerms (&row_terms)[ROWS], int row)
      : span(span), input(tile.input(row / TILE_SPECTRA)),
        channel(tile.channel(row / TILE_SPECTRA)),
        spectrum(tile.first_spectrum + row % TILE_SPECTRA) {
#pragma unroll
    for (int s = 0; s < STORE_SPECTRA; s++) {
      terms[s] = row_terms[row + s];
      valid |= (tile.has(row / TILE_SPECTRA) && unsigned(spectrum + s) < unsigned(span.spectra))
               << s;
    }
    gains = gains_of(span, input, channel);
    first = (output_word *)span.output + output_index(span, input, channel * KEPT, spectrum) / 2;
  }

  /* Whether each `put` is one store. */
  __device__ bool is_whole() const { return OUTPUT_BLOCKED && valid == ALL_VALID; }

  /* Has the rows walk through their channels, with the choices that `put` takes as constants. */
  template <class Rows> __device__ __forceinline__ void walk(const Rows &rows, bool whole) {
    if (OUTPUT_BLOCKED && whole)
      span.delays ? rows.template walk<true, true>(*this) : rows.template walk<true, false>(*this);
    else
      span.delays ? rows.template walk<false, true>(*this)
                  : rows.template walk<false, false>(*this);
  }

  __device__ float2 gain_of(int index) const {
    float2 gain = __ldg(&gains[index]);
    return {gain.x * float(1 / PRESCALE), gain.y * float(1 / PRESCALE)};
  }

  /* Takes the values of kept channel `index`, which is signed bin `bin`. It has no branch if WHOLE,
   * so that the compiler can interleave calls. */
  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void put(int index, float bin, float2 gain,
                                      const float2 (&bins)[STORE_SPECTRA]) {
    Vector<output_word, STORE_SPECTRA> words;
#pragma unroll
    for (int s = 0; s < STORE_SPECTRA; s++) {
      float2 factor = gain, turn;
      if (DELAYS) {
        __sincosf(fmaf(terms[s].slope, bin, terms[s].offset), &turn.y, &turn.x);
        factor = multiply(gain, turn);
      }
      if (WHOLE || valid >> s & 1)
        words[s] = requantise(terms[s].dither_key, channel * KEPT + index,
                              multiply(bins[s], factor), counts);
    }
    if constexpr (WHOLE) {
      constexpr long long CHANNEL_BYTES = OUTPUT_CHANNEL(1) * OUTPUT_BITS / 8;
      *(decltype(words) *)((char *)first + index * CHANNEL_BYTES) = words;
    } else {
#pragma unroll
      for (int s = 0; s < STORE_SPECTRA; s++)
        if (valid >> s & 1)
          store_output(span, input, channel * KEPT + index, spectrum + s, words[s]);
    }
  }
};
