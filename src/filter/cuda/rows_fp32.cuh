/* A tile's rows in fp32, transformed in place on CUDA cores by passes of radix 16 or less.
 * Decimation in frequency leaves the bins with their digits reversed. Real samples go in as
 * CHANNELS complex pairs, and are untangled as they are read. */
#pragma once
#include "filter/cuda/fused_finish.cuh"
#include "kernels/fft.cuh"

constexpr int STORE_GROUPS = ROWS / STORE_SPECTRA;
static_assert(THREADS % STORE_GROUPS == 0);

struct Rows {
  float2 *data;
  const float2 *table; /* each pass's twiddles, then the real transform's from 2 CHANNELS on */

  /* Gaps that keep strides of 16 and 256 off one bank, and likewise the rows read together. */
  static __device__ constexpr unsigned padded(unsigned n) { return n + n / 16 + n / 256; }
  __device__ float2 *row_at(unsigned row) const {
    return data + row * ROW_ELEMENTS + row / STORE_SPECTRA * ROW_SKEW;
  }

  /* Passes work on parts of a row of `length` points. */
  static __device__ constexpr int radix(int length) { return length < 16 ? length : 16; }

  static __device__ void make_table(void *memory) {
    float2 *table = (float2 *)memory;
    for (int length = CHANNELS; length > 16; length /= 16)
      for (int i = threadIdx.x; i < length; i += blockDim.x)
        table[length + i] = root_of_unity(i / (length / 16) * (i % (length / 16)), length);
    for (int k = threadIdx.x; k < CHANNELS; k += blockDim.x)
      table[2 * CHANNELS + k] = root_of_unity(k, 2 * CHANNELS);
  }

  __device__ void put(int first_row, int s, unsigned column, float2 x) const {
    float2 *row = row_at(first_row) + (row_at(s) - data);
    if (REAL_INPUT)
      ((float *)&row[padded(column / 2)])[column % 2] = x.x;
    else
      row[padded(column)] = x;
  }

  template <int LENGTH = CHANNELS> __device__ __forceinline__ void transform() const {
    constexpr int RADIX = radix(LENGTH), STRIDE = LENGTH / RADIX, IN_ROW = CHANNELS / RADIX;
    __syncthreads();
#pragma unroll(RADIX < 16 ? 16 / RADIX : 1)
    for (unsigned item = threadIdx.x; item < ROWS * IN_ROW; item += THREADS) {
      unsigned j = item % STRIDE, start = item % IN_ROW / STRIDE * LENGTH + j;
      float2 *points = row_at(item / IN_ROW) + padded(start), x[RADIX];
#pragma unroll
      for (int n = 0; n < RADIX; n++) x[n] = points[padded(n * STRIDE)];
      small_fft(x);
#pragma unroll
      for (int k = 0; k < RADIX; k++)
        points[padded(k * STRIDE)] =
            k && STRIDE > 1 ? multiply(x[k], __ldg(&table[LENGTH + k * STRIDE + j])) : x[k];
    }
    if constexpr (STRIDE > 1) transform<STRIDE>();
  }

  template <int LENGTH = CHANNELS> static __device__ unsigned place(unsigned k) {
    if constexpr (LENGTH <= 16)
      return k;
    else
      return k % 16 * (LENGTH / 16) + place<LENGTH / 16>(k / 16);
  }

  /* Signed bin `bin` of STORE_SPECTRA rows. */
  __device__ __forceinline__ void get(int first_row, int bin, float2 (&x)[STORE_SPECTRA]) const {
    unsigned k = (REAL_INPUT && LOWER_SIDEBAND ? -bin : bin) & (CHANNELS - 1);
    const float2 *own = row_at(first_row) + padded(place(k));
    const float2 *mirror = row_at(first_row) + padded(place(-k & (CHANNELS - 1)));
    float2 twiddle = REAL_INPUT ? __ldg(&table[2 * CHANNELS + k]) : float2{};
#pragma unroll
    for (int s = 0; s < STORE_SPECTRA; s++) {
      float2 a = x[s] = own[s * ROW_ELEMENTS];
      if (!REAL_INPUT) continue;
      float2 b = mirror[s * ROW_ELEMENTS], odd = multiply({a.y + b.y, b.x - a.x}, twiddle);
      x[s] = {0.5f * (a.x + b.x + odd.x), (LOWER_SIDEBAND ? -0.5f : 0.5f) * (a.y - b.y + odd.y)};
    }
  }

  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void walk(Finisher &finisher) const {
    int row = threadIdx.x % STORE_GROUPS * STORE_SPECTRA;
#pragma unroll(WHOLE ? 2 : 1)
    for (int index = threadIdx.x / STORE_GROUPS; index < KEPT; index += THREADS / STORE_GROUPS) {
      float2 x[STORE_SPECTRA];
      get(row, output_bin(index), x);
      finisher.put<WHOLE, DELAYS>(index, float(output_bin(index)), finisher.gain_of(index), x);
    }
  }

  __device__ __forceinline__ void finish(const filter_span &span, const FusedTile &tile,
                                         const RowTerms (&terms)[ROWS]) const {
    Finisher finisher(span, tile, terms, threadIdx.x % STORE_GROUPS * STORE_SPECTRA);
    if (finisher.valid) finisher.walk(*this, finisher.is_whole());
    finisher.counts.publish<(STORE_GROUPS < 32 ? 32 / STORE_GROUPS : 1), STORE_GROUPS>(
        span, finisher.input);
  }
};
