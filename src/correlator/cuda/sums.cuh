/* Where products go, and how they are added to what is there. */
#pragma once
#include "kernels/global_memory.cuh"
#include "kernels/vector.cuh"

using OperandSum = OPERAND_SUM_TYPE; /* in registers */
using TileSum = TILE_SUM_TYPE;       /* what a tile writes: wide if a reduction follows */
using FinalSum = FINAL_SUM_TYPE;

enum { TRIANGLE, MATRIX, PARALLEL }; /* as ryle_products */

/* Where x[i] conj(x[j]) lies in a channel's output, if it is there at all. */
struct Place {
  unsigned index;
  bool exists;
};

__device__ __forceinline__ Place place_of(unsigned i, unsigned j) {
  if (PRODUCTS == MATRIX)
    return {CONJUGATE_LO ? j * INPUTS + i : i * INPUTS + j, max(i, j) < INPUTS};
  unsigned lo = (CONJUGATE_LO ? j : i) / POLS, hi = (CONJUGATE_LO ? i : j) / POLS;
  unsigned row = (hi * (hi + 1) / 2 + lo) * POLS + i % POLS;
  bool in_triangle = (lo <= hi) & (hi < INPUTS / POLS);
  if (PRODUCTS == PARALLEL) return {row, in_triangle && i % POLS == j % POLS};
  return {row * POLS + j % POLS, in_triangle};
}

/* The inputs of the product x[i] conj(x[j]). */
struct InputPair {
  int i, j;
};

/* The reverse of place_of. */
__device__ __forceinline__ InputPair inputs_at(unsigned index) {
  if (PRODUCTS == MATRIX) {
    int slow = index / INPUTS, fast = index % INPUTS;
    return CONJUGATE_LO ? InputPair{fast, slow} : InputPair{slow, fast};
  }
  int pol_j = index % POLS, pol_i = PRODUCTS == PARALLEL ? pol_j : index / POLS % POLS;
  int baseline = index / (PRODUCTS == PARALLEL ? POLS : POLS * POLS);
  int hi = int(sqrtf(2.0f * baseline)); /* too large by 1 at most */
  hi -= hi * (hi + 1) / 2 > baseline;
  int lo = baseline - hi * (hi + 1) / 2;
  return {(CONJUGATE_LO ? hi : lo) * POLS + pol_i, (CONJUGATE_LO ? lo : hi) * POLS + pol_j};
}

/* `wrapped` turns negative if an integer sum wraps. */
__device__ __forceinline__ float add_checked(float a, float b, int &wrapped) { return a + b; }
__device__ __forceinline__ double add_checked(double a, double b, int &wrapped) { return a + b; }
__device__ __forceinline__ int add_checked(int a, int b, int &wrapped) {
  int sum = unsigned(a) + unsigned(b);
  wrapped |= (a ^ sum) & (b ^ sum);
  return sum;
}
__device__ __forceinline__ long long add_checked(long long a, long long b, int &wrapped) {
  long long sum = (unsigned long long)a + (unsigned long long)b;
  wrapped |= int(((a ^ sum) & (b ^ sum)) >> 32);
  return sum;
}

/* The usual output is worth straight-line code, at the price of a longer compilation. */
constexpr bool SIMPLE_STORES =
    PRODUCTS == TRIANGLE && POLS == 2 && sizeof(TileSum) == 4 && TILE_CHANNELS == 1;

/* One slice's sums, of type TileSum. */
struct SliceSums {
  TileSum *sums;
  int *overflowed;
  bool add;
  int shift, channels; /* as a Tile has them */

  /* The same, in a form that shows the compiler that nothing is added. */
  __device__ SliceSums overwriting() const { return {sums, nullptr, false, shift, channels}; }

  /* Of the inputs i and j as the slice's tiles count them. */
  __device__ Place place(unsigned i, unsigned j) const {
    i -= shift, j -= shift;
    if (TILE_CHANNELS == 1) return place_of(i, j);
    unsigned channel = i / INPUTS;
    j -= channel * INPUTS;
    Place found = place_of(i % INPUTS, j);
    return {found.index + channel * (SPLITS * VISIBILITIES),
            found.exists && j < INPUTS && channel < channels};
  }

  template <int VALUES> struct alignas(sizeof(TileSum) * VALUES < 16 ? 8 : 16) Group {
    TileSum values[VALUES];
  };

  template <int VALUES> __device__ void write(Place place, const Group<VALUES> &group) const {
    TileSum *to = sums + 2ULL * place.index;
    if constexpr (sizeof group == 8) {
      store_streaming(to, *(const int2 *)&group, place.exists);
    } else {
#pragma unroll
      for (int q = 0; q < sizeof group / 16; q++)
        store_streaming((int4 *)to + q, ((const int4 *)&group)[q], place.exists);
    }
  }

  /* All loads come before any store, or each would wait out the latency of memory in turn. */
  template <int N, int VALUES>
  __device__ __forceinline__ void put(const Place (&places)[N], Group<VALUES> (&groups)[N]) const {
    if (add) {
      Group<VALUES> old[N] = {};
#pragma unroll
      for (int n = 0; n < N; n++)
        if (places[n].exists) old[n] = *(const Group<VALUES> *)(sums + 2ULL * places[n].index);
      int wrapped = 0;
#pragma unroll
      for (int n = 0; n < N; n++)
#pragma unroll
        for (int v = 0; v < VALUES; v++)
          groups[n].values[v] = add_checked(old[n].values[v], groups[n].values[v], wrapped);
      if (wrapped < 0) *overflowed = 1;
    }
#pragma unroll
    for (int n = 0; n < N; n++) write(places[n], groups[n]);
  }

  /* Undoes what the operands' format did to a sum. An input's power is real by definition. */
  template <class Sum> static __device__ TileSum finish(Sum sum, bool imaginary, bool power) {
    if (imaginary && power && !WHOLE_OPERANDS) return 0;
    TileSum value = imaginary && PARTS_SWAPPED ? -sum : sum;
    return OPERAND_SCALE == 1 ? value : value / (OPERAND_SCALE * OPERAND_SCALE);
  }

  /* products[n] holds re, im, re, im of the inputs at(n), whose j is even, and of the j after it.
   * Products that have no place are dropped. */
  template <int N, class Sum, class Inputs>
  __device__ __forceinline__ void store(const Sum (&products)[N][4], Inputs at) const {
    constexpr int WIDTH = PRODUCTS == TRIANGLE && POLS == 2 ? 2 : 1; /* columns side by side */
    constexpr int SOME = sizeof(TileSum) * WIDTH > 8 ? 2 : N; /* at once, for the registers' sake */
#pragma unroll
    for (int turn = 0; turn < N / SOME * 2; turn += WIDTH)
#pragma unroll
      for (int mirrored = 0; mirrored <= (PRODUCTS == MATRIX); mirrored++) {
        Place places[SOME];
        Group<2 * WIDTH> groups[SOME];
#pragma unroll
        for (int n = 0; n < SOME; n++) {
          int first = turn % 2, own = turn / 2 * SOME + n, i = at(own).i,
              column = at(own).j + first;
          places[n] = mirrored ? place(column, i) : place(i, column);
          if (PRODUCTS == MATRIX && (CONJUGATE_LO ? i - column : column - i) < mirrored)
            places[n].exists = false;
#pragma unroll
          for (int v = 0; v < 2 * WIDTH; v++) {
            TileSum value = finish(products[own][2 * first + v], v % 2, i == column + v / 2);
            groups[n].values[v] = mirrored && v % 2 ? -value : value;
          }
        }
        put(places, groups);
      }
  }
};
