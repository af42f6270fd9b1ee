/* An FFT in place in shared memory, in fp16, whose stages of radix 8 or 16 are matrix products with
 * fp32 sums and twiddles.
 *
 * A point's position has one digit for each stage, the first stage's being the highest. Going
 * forward, each stage transforms its digit, which leaves the bins with their digits reversed. The
 * inverse undoes the stages from the last, so the spectrum is never put in order.
 *
 * Each forward stage is scaled by 1/4, which is no more than a unitary one, and each inverse stage
 * restores that. So no value ever exceeds the norm of the input. */
#pragma once
#include "dedisperser/cuda/tensor_abi.h"
#include "kernels/complex_matrix.cuh"
#include "kernels/fft.cuh"
#include "kernels/mma.cuh"
#include "kernels/vector.cuh"

constexpr int WARP_BITS = 10; /* a warp has so many points, side by side */
static_assert(32 * THREAD_POINTS == 1 << WARP_BITS);

__device__ constexpr int radix_bits(int stage) { return STAGE_BITS >> 4 * stage & 15; }

__device__ constexpr int bits_of(int first, int end) {
  return first < end ? radix_bits(first) + bits_of(first + 1, end) : 0;
}

/* The last stage's columns are in this order, which keeps its loads and stores off equal banks. */
__device__ constexpr unsigned last_stage_column(unsigned n) { return n ^ n >> 2; }

/* [radix 16][last stage][inverse][a][b][lane], as complex_matrix.cuh has them. */
using Matrices = uint4[2][2][2][2][2][32];
static_assert(sizeof(Matrices) == MATRICES_BYTES);

__device__ inline uint4 matrix_entry(unsigned index) {
  unsigned q = index % 4, k = index / 4 % 8 + (index >> 6 & 1) * 8, b = index >> 5 & 1;
  bool inverse = index >> 7 & 1, last = index >> 8 & 1;
  int radix = index >> 9 ? 16 : 8;
  float scale = inverse ? 4.0f / radix : 0.25f;
  float2 w[2];
  for (int e = 0; e < 2; e++) {
    w[e] = root_of_unity(k * (8 * b + (last ? 2 * q + e : q + 4 * e)), radix);
    w[e] = {scale * w[e].x, (inverse ? -scale : scale) * w[e].y};
  }
  return matrix_words(w[0], w[1]);
}

/* The bin whose chirp is entry `index` of a table. */
__device__ inline int tabulated_bin(unsigned index) {
  constexpr unsigned RADIX = 1 << radix_bits(STAGES - 1), LANE_VALUES = RADIX / 4;
  unsigned lane = index / LANE_VALUES % 32, a = index % LANE_VALUES / 2;
  unsigned position = index / (8 * RADIX) * (8 * RADIX) +
                      last_stage_column(lane % 4 * 2 + index % 2) * RADIX + 8 * a + lane / 4;
  int bin = 0;
  for (int stage = STAGES - 1; stage >= 0; position >>= radix_bits(stage--))
    bin = bin << radix_bits(stage) | (position & ((1 << radix_bits(stage)) - 1));
  return bin;
}

/* The points that one thread block takes through stages FIRST to before END: all values of those
 * digits and, if later stages remain, 2^COLUMN_BITS adjacent values of theirs.
 *
 * Its points are numbered in the order of their positions. Addresses and positions are both sums
 * over a point's bits, so a thread works out its own share once, and the rest are constants. */
template <int FIRST, int END, int COLUMN_BITS> struct Piece {
  static constexpr int BITS = bits_of(FIRST, END) + COLUMN_BITS;
  static constexpr int THREADS = (1 << BITS) / THREAD_POINTS;
  u32 *data;
  unsigned thread, origin; /* the position of point 0 */
  const Matrices &matrices;

  /* In words. An odd multiple of 8 puts the four lanes of a column on different banks. */
  static __device__ constexpr int stride(int stage) {
    int words = stage + 1 < END ? stride(stage + 1) << radix_bits(stage + 1) : 1 << COLUMN_BITS;
    return words % 16 ? words : words + 8;
  }

  template <int STAGE = FIRST> static __device__ __forceinline__ unsigned address(unsigned point) {
    if constexpr (STAGE == END) {
      return point;
    } else {
      constexpr int SHIFT = bits_of(STAGE + 1, END) + COLUMN_BITS, STRIDE = stride(STAGE);
      return (point >> SHIFT) * STRIDE + address<STAGE + 1>(point & ((1 << SHIFT) - 1));
    }
  }

  static __device__ __forceinline__ unsigned position(unsigned point) {
    constexpr int SHIFT = bits_of(END, STAGES);
    return point >> COLUMN_BITS << SHIFT | (point & ((1 << COLUMN_BITS) - 1));
  }

  template <int STAGE>
  static __device__ __forceinline__ unsigned point_of(unsigned column, unsigned digit) {
    constexpr int SHIFT = bits_of(STAGE + 1, END) + COLUMN_BITS, RADIX_BITS = radix_bits(STAGE);
    return (column >> SHIFT << RADIX_BITS | digit) << SHIFT | (column & ((1 << SHIFT) - 1));
  }

  /* The twiddle that follows forward stage STAGE, or its conjugate, at the sum of two positions. */
  template <int STAGE, bool CONJUGATE>
  static __device__ __forceinline__ float2 twiddle(unsigned own, unsigned constant) {
    constexpr int SHIFT = bits_of(STAGE + 1, STAGES), RADIX = 1 << radix_bits(STAGE);
    constexpr unsigned LOWER = (1 << SHIFT) - 1;
    constexpr float UNIT = (CONJUGATE ? 6.283185307f : -6.283185307f) / (RADIX << SHIFT);
    float slope =
        fmaf(float((own >> SHIFT) % RADIX), UNIT, float((constant >> SHIFT) % RADIX) * UNIT);
    float2 w;
    __sincosf(fmaf(slope, float(constant & LOWER), slope * float(own & LOWER)), &w.y, &w.x);
    return w;
  }

  /* The last forward stage also multiplies by `chirps`, which is this piece's part of a table. */
  template <int STAGE, bool INVERSE>
  __device__ __forceinline__ void run_stage(const u32 *chirps) const {
    constexpr int B = 1 << (radix_bits(STAGE) - 3), TILES = THREAD_POINTS / 2 / B,
                  BATCH = TILES / 2;
    constexpr bool LAST = STAGE == STAGES - 1, CHIRPS = LAST && !INVERSE;
    unsigned g = thread % 32 / 4, q = thread % 4, first_column = thread / 32 * TILES * 8;
    u32 matrix[B][2][4];
#pragma unroll
    for (int a = 0; a < B; a++) load_matrix_words(matrix[a], matrices[B - 1][LAST][INVERSE][a]);
    const u32 *from =
        data + address(LAST ? point_of<STAGE>(first_column + last_stage_column(g), 2 * q)
                            : point_of<STAGE>(first_column + g, q));
    unsigned own[2];
#pragma unroll
    for (int e = 0; e < 2; e++)
      own[e] = point_of<STAGE>(first_column + (LAST ? last_stage_column(2 * q + e) : 2 * q + e), g);

#pragma unroll
    for (int first = 0; first < TILES; first += BATCH) {
      /* All loads come first: the compiler cannot move them past stores to the same array. */
      Vector<u32, 2> x[BATCH][B];
      Vector<u32, 2 * B> chirp[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH * B; i++) {
        int tile = first + i / B, b = i % B;
        const u32 *pair = from + address(point_of<STAGE>(8 * tile, 8 * b));
        x[i / B][b] = LAST ? *(const Vector<u32, 2> *)pair
                           : Vector<u32, 2>{pair[0], pair[address(point_of<STAGE>(0, 4))]};
        if (CHIRPS && !b)
          chirp[i / B] =
              ((const Vector<u32, 2 * B> *)chirps)[(thread / 32 * TILES + tile) * 32 + thread % 32];
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < BATCH * B; i++) {
        int tile = first + i / B, a = i % B;
        unsigned point = point_of<STAGE>(8 * tile, 8 * a);
        float d[4] = {};
#pragma unroll
        for (int b = 0; b < B; b++) mma<GENERATION, 16>(d, matrix[a][b], x[i / B][b].values);
        Vector<u32, 2> words;
#pragma unroll
        for (int e = 0; e < 2; e++) {
          float2 y = {d[e], d[2 + e]};
          if constexpr (CHIRPS)
            y = multiply(y, unpack_halves(chirp[i / B][2 * a + e]));
          else if constexpr (STAGE >= INVERSE)
            y = multiply(
                y, twiddle<STAGE - INVERSE, INVERSE>(origin + position(own[e]), position(point)));
          words[e] = pack_halves(y);
          if (LAST) (data + address(own[e]))[address(point)] = words[e];
        }
        if (!LAST) *(Vector<u32, 2> *)(data + address(own[0]) + address(point)) = words;
      }
    }
  }

  /* Between a stage and its neighbour. Late stages keep within a warp's own points. */
  template <int STAGE> static __device__ __forceinline__ void await_stage() {
    if constexpr (bits_of(STAGE, END) + COLUMN_BITS <= WARP_BITS)
      __syncwarp();
    else
      __syncthreads();
  }

  template <int STAGE = FIRST> __device__ __forceinline__ void forward(const u32 *chirps) const {
    run_stage<STAGE, false>(chirps);
    await_stage<STAGE>();
    if constexpr (STAGE + 1 < END) forward<STAGE + 1>(chirps);
  }

  template <int STAGE = END - 1> __device__ __forceinline__ void inverse() const {
    await_stage<STAGE>();
    run_stage<STAGE, true>(nullptr);
    if constexpr (STAGE > FIRST)
      inverse<STAGE - 1>();
    else
      __syncthreads();
  }

  /* The thread's n-th group of four points. Between them, the threads take all. */
  static constexpr int QUADS = THREAD_POINTS / 4;
  __device__ uint4 &quad(int n, int words_on = 0) const {
    return *(uint4 *)(data + words_on + address(4 * thread) + address(4 * THREADS * n));
  }
  __device__ unsigned quad_position(int n) const {
    return origin + position(4 * thread) + position(4 * THREADS * n);
  }

  /* `series` holds a whole transform. */
  __device__ __forceinline__ void fetch(const u32 *series) const {
    uint4 quads[QUADS];
#pragma unroll
    for (int n = 0; n < QUADS; n++) quads[n] = __ldcs((const uint4 *)(series + quad_position(n)));
#pragma unroll
    for (int n = 0; n < QUADS; n++) quad(n) = quads[n];
    __syncthreads();
  }

  __device__ __forceinline__ void put_back(u32 *series) const {
#pragma unroll
    for (int n = 0; n < QUADS; n++) *(uint4 *)(series + quad_position(n)) = quad(n);
  }
};
