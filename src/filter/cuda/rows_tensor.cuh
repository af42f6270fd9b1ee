/* A tile's rows in fp16, transformed on tensor cores with fp32 sums. A row of STEP = N1 N2 points
 * goes through two matrix products, with twiddles in fp32 between them:
 *
 *   X[k1 + N1 k2] = sum over n2 of W_N2^(k2 n2) W_STEP^(k1 n2) sum over n1 of W_N1^(k1 n1) x[n1 N2
 * + n2]
 *
 * One mma is an 8-point complex matrix times 8 columns. In the first product the columns are n2, so
 * that a warp works on a row in place. In the second they are rows, which leaves a thread with four
 * spectra of one bin: it finishes and stores them from its registers. Of N = 8 B points, mma (a, b)
 * takes inputs j B + b to outputs 8 a + j. Real samples go in with no imaginary part. */
#pragma once
#include "filter/cuda/fused_finish.cuh"
#include "kernels/fft.cuh"
#include "kernels/half.cuh"
#include "kernels/mma.cuh"
#include "kernels/vector.cuh"

constexpr int B2 = STEP >= 1024 ? 4 : STEP >= 256 ? 2 : 1, B1 = STEP / 64 / B2;
constexpr int N1 = 8 * B1, N2 = 8 * B2;

/* Between the products, a lane's 2 B2 values of one k1 lie in pieces of one instruction each. */
constexpr int PIECE_WORDS = B2 > 1 ? 4 : 2, PIECES = 2 * B2 / PIECE_WORDS;
using Piece = Vector<u32, PIECE_WORDS>;

constexpr int WARPS = THREADS / 32, ROW_GROUPS = ROWS / 16;
static_assert(STORE_SPECTRA == 4 && WARPS % ROW_GROUPS == 0);

/* Each lane's constants. */
struct Table {
  uint4 first[B1][B1][32], second[B2][B2][32]; /* [a][b] */
  float4 twiddles[B1][B2][32];
};

struct Rows {
  u32 *data;
  const Table *table;

  /* A gap after each quarter of a row puts the four lanes of a column on different banks. */
  static __device__ unsigned padded(unsigned n) { return n + n / (STEP / 4) * 8; }
  __device__ u32 *row_at(unsigned row) const {
    return data + row * ROW_ELEMENTS + row / STORE_SPECTRA * ROW_SKEW;
  }

  /* Rows 0 to 7 of the matrix give real parts, and rows 8 to 15 imaginary ones. */
  static __device__ uint4 matrix_words(int blocks, int out, int in) {
    int g = threadIdx.x / 4, q = threadIdx.x % 4;
    float2 w[2];
    for (int e = 0; e < 2; e++)
      w[e] = root_of_unity((8 * out + g) * ((2 * q + e) * blocks + in), 8 * blocks);
    return {pack_halves({w[0].x, -w[0].y}), pack_halves({w[0].y, w[0].x}),
            pack_halves({w[1].x, -w[1].y}), pack_halves({w[1].y, w[1].x})};
  }

  static __device__ void make_table(void *memory) {
    Table &table = *(Table *)memory;
    int lane = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < B1 * B1; i++) {
      int a = i / B1, b = i % B1;
      table.first[a][b][lane] = matrix_words(B1, a, b);
      if (b >= B2) continue;
      if (a < B2) table.second[a][b][lane] = matrix_words(B2, a, b);
      int k1 = 8 * a + lane / 4, n2 = lane % 4 * 2 * B2 + b;
      float2 even = root_of_unity(k1 * n2, STEP), odd = root_of_unity(k1 * (n2 + B2), STEP);
      table.twiddles[a][b][lane] = {even.x, even.y, odd.x, odd.y};
    }
  }

  __device__ void put(int first_row, int s, unsigned column, u32 x) const {
    (row_at(first_row) + (row_at(s) - data))[padded(column)] = x;
  }

  template <int B>
  static __device__ __forceinline__ void load_matrices_of(u32 (&words)[B][4],
                                                          const uint4 (&from)[B][32]) {
#pragma unroll
    for (int b = 0; b < B; b++) {
      uint4 four = __ldg(&from[b][threadIdx.x % 32]);
      words[b][0] = four.x, words[b][1] = four.y, words[b][2] = four.z, words[b][3] = four.w;
    }
  }

  __device__ __forceinline__ void first_product(u32 *row, const u32 (&matrix)[B1][B1][4]) const {
    int lane = threadIdx.x % 32;
    const u32 *own = row + padded(lane % 4 * (STEP / 4)) + lane / 4 * B2;
    Vector<u32, B2> x[2][B1];
#pragma unroll
    for (int i = 0; i < 2 * B1; i++) x[i / B1][i % B1] = *(const Vector<u32, B2> *)(own + i * N2);
    __syncwarp();
#pragma unroll
    for (int a = 0; a < B1; a++) {
      Piece pieces[PIECES];
#pragma unroll
      for (int n2 = 0; n2 < B2; n2++) {
        float d[4] = {};
#pragma unroll
        for (int b = 0; b < B1; b++)
          mma<GENERATION, 16>(d, matrix[a][b], {x[0][b][n2], x[1][b][n2]});
        float4 w = twiddle(a, n2);
        pieces[n2 / 2][n2 % 2 * 2] = pack_halves(multiply({d[0], d[2]}, {w.x, w.y}));
        pieces[n2 / 2][n2 % 2 * 2 + 1] = pack_halves(multiply({d[1], d[3]}, {w.z, w.w}));
      }
#pragma unroll
      for (int p = 0; p < PIECES; p++) ((Piece *)row)[(a * PIECES + p) * 32 + lane] = pieces[p];
    }
  }

  /* Beside the largest matrix, twiddles would not fit the registers: a volatile load stays put. */
  __device__ __forceinline__ float4 twiddle(int a, int n2) const {
    const float4 *from = &table->twiddles[a][n2][threadIdx.x % 32];
    if (B2 < 4) return __ldg(from);
    float4 w;
    asm volatile("ld.global.ca.v4.f32 {%0,%1,%2,%3}, [%4];"
                 : "=f"(w.x), "=f"(w.y), "=f"(w.z), "=f"(w.w)
                 : "l"(from)
                 : "memory");
    return w;
  }

  __device__ __forceinline__ void transform() const {
    u32 matrix[B1][B1][4];
#pragma unroll
    for (int a = 0; a < B1; a++) load_matrices_of(matrix[a], table->first[a]);
#pragma unroll(STEP >= 512 ? 1 : 1024 / STEP)
    for (int i = 0; i < ROWS / WARPS; i++)
      first_product(row_at(threadIdx.x / 32 + i * WARPS), matrix);
  }

  /* Outputs 8 a to 8 a + 7 of the second product, for each of the warp's k1 in turn. */
  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void second_product(Finisher &finisher, int first_row, int a) const {
    constexpr int K1_STEP = WARPS / ROW_GROUPS;
    int lane = threadIdx.x % 32, column = lane / 4, first_k1 = threadIdx.x / 32 / ROW_GROUPS;
    u32 matrix[B2][4];
    load_matrices_of(matrix, table->second[a]);
    /* Column 2 q + e of mma u is row 4 q + 2 u + e. */
    const u32 *own =
        row_at(first_row + column / 2 * 4 + column % 2) + (4 * first_k1 + lane % 4) * PIECE_WORDS;
    int first_k = first_k1 + N1 * (8 * a + column), first_bin = signed_bin(first_k),
        first_index = kept_index(first_k);
#pragma unroll(WHOLE ? 8 : 1)
    for (int k1 = 0; k1 < N1; k1 += K1_STEP) {
      int bins = REAL_INPUT && LOWER_SIDEBAND ? -k1 : k1, index = first_index + bins * BIN_STEP;
      bool kept = (KEPT == STEP || unsigned(index) < KEPT) && (WHOLE || finisher.valid);
      float2 x[4], gain = kept ? finisher.gain_of(index) : float2{};
#pragma unroll
      for (int u = 0; u < 2; u++) {
        float d[4] = {};
#pragma unroll
        for (int p = 0; p < PIECES; p++) {
          Piece piece = ((
              const Piece *)(own + 2 * u * ROW_ELEMENTS))[(k1 / 8 * PIECES + p) * 32 + k1 % 8 * 4];
#pragma unroll
          for (int i = 0; i < PIECE_WORDS / 2; i++)
            mma<GENERATION, 16>(d, matrix[2 * p + i], {piece[2 * i], piece[2 * i + 1]});
        }
        float sign = REAL_INPUT && LOWER_SIDEBAND ? -1 : 1;
        x[2 * u] = {d[0], sign * d[2]}, x[2 * u + 1] = {d[1], sign * d[3]};
      }
      if (kept) finisher.put<WHOLE, DELAYS>(index, float(first_bin) + float(bins), gain, x);
    }
  }

  template <bool WHOLE, bool DELAYS>
  __device__ __forceinline__ void walk(Finisher &finisher, int first_row) const {
#pragma unroll 1
    for (int a = 0; a < (REAL_INPUT ? (B2 + 1) / 2 : B2); a++)
      second_product<WHOLE, DELAYS>(finisher, first_row, a);
  }

  __device__ __forceinline__ void finish(const filter_span &span, const FusedTile &tile,
                                         const RowTerms (&terms)[ROWS]) const {
    static_assert(WARPS / ROW_GROUPS <= 8);
    int first_row = threadIdx.x / 32 % ROW_GROUPS * 16;
    Finisher finisher(span, tile, terms, first_row + threadIdx.x % 4 * 4);
    finisher.walk(*this, first_row, __all_sync(~0u, finisher.is_whole()));
    finisher.counts.publish<8, 4>(span, finisher.input);
  }
};
