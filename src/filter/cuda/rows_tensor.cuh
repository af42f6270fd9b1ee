/* A tile's rows in fp16, transformed on tensor cores with fp32 sums. A row of STEP = N1 N2 points
 * goes through two matrix products, with twiddles in fp32 between them:
 *
 *   Y[k1][n2] = W_STEP^(k1 n2) sum over n1 of W_N1^(k1 n1) x[n1 N2 + n2]
 *   X[k1 + N1 k2] = sum over n2 of W_N2^(k2 n2) Y[k1][n2]
 *
 * One mma is an 8-point complex matrix times 8 columns. In the first product the columns are 8
 * values of n2, a strip, which a warp transforms in place. In the second they are rows, which
 * leaves a thread with four spectra of one bin: it finishes and stores them from its registers.
 * Real samples go in with no imaginary part. */
#pragma once
#include "filter/cuda/fused_finish.cuh"
#include "kernels/complex_matrix.cuh"
#include "kernels/mma.cuh"

constexpr int B2 = STEP >= 512 ? 4 : STEP >= 256 ? 2 : 1, B1 = STEP / 64 / B2;
constexpr int N1 = 8 * B1, N2 = 8 * B2;

/* A row is [strip][n1 or k1][8 of n2], with gaps that spread a warp of the FIR over all banks. */
constexpr int STRIP_WORDS = 8 * N1 + 32 / B2 % 32;

/* A whole matrix of 32 points would take 64 registers. So each n1 mod 4 gets one mma, and
 * butterflies combine the four. */
constexpr bool BUTTERFLIES = B1 == 4;
constexpr int FIRST_MATRICES = BUTTERFLIES ? 1 : B1;

constexpr int WARPS = THREADS / 32, ROW_GROUPS = ROWS / 16, K1_STEP = WARPS / ROW_GROUPS;
static_assert(STORE_SPECTRA == 4 && WARPS % ROW_GROUPS == 0 && WARPS % B2 == 0 && K1_STEP <= N1);

/* Each lane's constants. Matrix [a][b] takes the b-th eight inputs to the a-th eight outputs. */
struct Table {
  uint4 first[B1][B1][32], second[B2][B2][32];
  float4 twiddles[B1][B2][32];
};

struct Rows {
  u32 *data;
  const Table *table;

  __device__ u32 *row_at(unsigned row) const {
    return data + row * ROW_ELEMENTS + row / STORE_SPECTRA * ROW_SKEW;
  }

  static __device__ void make_table(void *memory) {
    Table &table = *(Table *)memory;
    int lane = threadIdx.x, g = lane / 4, q = lane % 4;
#pragma unroll 1
    for (int i = 0; i < 16; i++) {
      int a = i / 4, b = i % 4, k = 8 * a + g, n2 = 8 * b + 2 * q;
      int n1 = BUTTERFLIES ? 4 * q + b : 8 * b + q;
      if (a < B1 && b < B1)
        table.first[a][b][lane] = matrix_words(
            root_of_unity(k * n1, N1), root_of_unity(k * (n1 + (BUTTERFLIES ? 16 : 4)), N1));
      if (a < B2 && b < B2)
        table.second[a][b][lane] =
            matrix_words(root_of_unity(k * n2, N2), root_of_unity(k * (n2 + 1), N2));
      float2 even = root_of_unity(k * n2, STEP), odd = root_of_unity(k * (n2 + 1), STEP);
      if (a < B1 && b < B2) table.twiddles[a][b][lane] = {even.x, even.y, odd.x, odd.y};
    }
  }

  __device__ void put(int first_row, int s, unsigned column, u32 x) const {
    unsigned n1 = column / N2, n2 = column % N2, place = BUTTERFLIES ? n1 % 4 * 8 + n1 / 4 : n1;
    (row_at(first_row) + (row_at(s) - data))[n2 / 8 * STRIP_WORDS + 8 * place + n2 % 8] = x;
  }

  __device__ void put(int first_row, int s, unsigned column, float2 x) const {
    put(first_row, s, column, pack_halves(x));
  }

  static __device__ __forceinline__ void first_product(u32 *strip,
                                                       const u32 (&matrix)[FIRST_MATRICES][B1][4],
                                                       const float4 (&twiddles)[B1]) {
    int lane = threadIdx.x % 32;
    const u32 *own = strip + lane % 4 * 8 + lane / 4;
    float d[B1][4] = {};
#pragma unroll
    for (int b = 0; b < B1; b++) {
      u32 x[2] = {own[64 * b], own[64 * b + 32]};
#pragma unroll
      for (int a = 0; a < FIRST_MATRICES; a++)
        mma<GENERATION, 16>(d[BUTTERFLIES ? b : a], matrix[a][b], x);
    }
    float2 y[2][B1];
#pragma unroll
    for (int i = 0; i < 2 * B1; i++) y[i % 2][i / 2] = {d[i / 2][i % 2], d[i / 2][2 + i % 2]};
    if (BUTTERFLIES) small_fft(y[0]), small_fft(y[1]);
    __syncwarp();
#pragma unroll
    for (int a = 0; a < B1; a++)
      ((uint2 *)strip)[32 * a + lane] = {
          pack_halves(multiply(y[0][a], {twiddles[a].x, twiddles[a].y})),
          pack_halves(multiply(y[1][a], {twiddles[a].z, twiddles[a].w}))};
  }

  /* Waits for the FIR, once its own constants are on their way. */
  __device__ __forceinline__ void transform() const {
    unsigned warp = threadIdx.x / 32, strip = warp % B2;
    u32 matrix[FIRST_MATRICES][B1][4];
    float4 twiddles[B1];
#pragma unroll
    for (int a = 0; a < B1; a++) {
      if (a < FIRST_MATRICES) load_matrix_words(matrix[a], table->first[a]);
      twiddles[a] = __ldg(&table->twiddles[a][strip][threadIdx.x % 32]);
    }
    __syncthreads();
    constexpr int COUNT = ROWS * B2 / WARPS;
    u32 *first = row_at(warp / B2 * COUNT) + strip * STRIP_WORDS;
#pragma unroll
    for (int i = 0; i < COUNT; i++) first_product(first + (row_at(i) - data), matrix, twiddles);
  }

  /* The first of the four rows that lane q of each quad gets. Two series side by side make
   * stores of 64 bytes, which halves the requests to the L2 cache. */
  static __device__ unsigned first_of_four(unsigned q) {
    constexpr unsigned EIGHTS = TILE_SPECTRA / 8;
    unsigned group = threadIdx.x / 32 % ROW_GROUPS;
    if (TILE_SERIES == 1 || OUTPUT_BITS < 16) return 16 * group + 4 * q;
    return (group / EIGHTS * 2 + q / 2) * TILE_SPECTRA + group % EIGHTS * 8 + q % 2 * 4;
  }

  /* Outputs 8 a to 8 a + 7 of the second product, for each of the warp's k1 in turn. */
  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void second_product(Finisher &finisher, int a) const {
    int lane = threadIdx.x % 32, column = lane / 4, first_k1 = threadIdx.x / 32 / ROW_GROUPS;
    u32 matrix[B2][4];
    load_matrix_words(matrix, table->second[a]);
    /* Column 2 q + e of mma u is row 2 u + e of lane q's four. */
    const u32 *own = row_at(first_of_four(column / 2) + column % 2) + 8 * first_k1 + lane % 4 * 2;
    int first_k = first_k1 + N1 * (8 * a + column);
    int first_index = kept_index(first_k);
    float first_bin = float(signed_bin(first_k));
    constexpr int SIGN = REAL_INPUT && LOWER_SIDEBAND ? -1 : 1;
#pragma unroll(WHOLE ? 4 : 1)
    for (int k1 = 0; k1 < N1; k1 += K1_STEP) {
      int index = first_index + SIGN * BIN_STEP * k1;
      bool kept = (KEPT == STEP || unsigned(index) < KEPT) && (WHOLE || finisher.valid);
      float2 x[4], gain = kept ? finisher.gain_of(index) : float2{};
#pragma unroll
      for (int u = 0; u < 2; u++) {
        float d[4] = {};
#pragma unroll
        for (int b = 0; b < B2; b++) {
          uint2 y = *(const uint2 *)(own + 2 * u * ROW_ELEMENTS + b * STRIP_WORDS + 8 * k1);
          mma<GENERATION, 16>(d, matrix[b], {y.x, y.y});
        }
        x[2 * u] = {d[0], SIGN * d[2]}, x[2 * u + 1] = {d[1], SIGN * d[3]};
      }
      if (kept) finisher.put<WHOLE, DELAYS>(index, first_bin + float(SIGN * k1), gain, x);
    }
  }

  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void walk(Finisher &finisher) const {
#pragma unroll 1
    for (int a = 0; a < (REAL_INPUT ? (B2 + 1) / 2 : B2); a++)
      second_product<WHOLE, DELAYS>(finisher, a);
  }

  __device__ __forceinline__ void finish(const filter_span &span, const FusedTile &tile,
                                         const RowTerms (&terms)[ROWS]) const {
    Finisher finisher(span, tile, terms, first_of_four(threadIdx.x % 4));
    finisher.walk(*this, __all_sync(~0u, finisher.is_whole()));
    finisher.counts.publish<8, 4>(span, finisher.input);
  }
};
