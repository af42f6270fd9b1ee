/* A warp's square patch of a tile, on the tensor cores of Turing and later. Its columns give the
 * terms, since two patches share them, so the products come out conjugated. */
#pragma once
#include "correlator/cuda/operands.cuh"
#include "kernels/mma.cuh"

constexpr int FRAGMENTS = TILE_INPUTS / 64; /* along a patch's side */

/* One step of a patch's rows or columns. */
struct PatchSamples {
  Step fragments[FRAGMENTS];

  template <bool AS_COLUMNS> __device__ __forceinline__ void load(u32 side, u32 first, int step) {
#pragma unroll
    for (int n = 0; n < FRAGMENTS; n++) fragments[n].load<AS_COLUMNS>(side, first ^ 16 * n, step);
  }
};

struct PatchColumns {
  u32 terms[FRAGMENTS][Operand::PLANES][2][4];

  __device__ __forceinline__ explicit PatchColumns(const PatchSamples &samples) {
#pragma unroll
    for (int n = 0; n < FRAGMENTS; n++) samples.fragments[n].make_terms(terms[n]);
  }
};

template <int P, class Sum>
__device__ __forceinline__ void product(Sum (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  constexpr bool SPLIT = Operand::SETS > 1;
  if constexpr (Operand::KIND == OPERANDS_BFLOAT)
    mma_bfloat(d, a, b);
  else if constexpr (Operand::KIND == OPERANDS_HALF)
    mma<GENERATION, 16>(d, a, b);
  else
    mma<GENERATION, OPERAND_BITS == 4 && Operand::PLANES == 1 ? 4 : 8,
        !(SPLIT && Operand::plane(P)), !(SPLIT && Operand::term_plane(P))>(d, a, b);
}

struct PatchSums {
  /* [16 rows][set][part][8 columns][as mma has them] */
  Sum sums[FRAGMENTS][Operand::SETS][2][2 * FRAGMENTS][4] = {};
  int owed[FRAGMENTS][2] = {};

  template <int P = 0>
  __device__ __forceinline__ void add_products(int m, const u32 (&planes)[Operand::PLANES][4],
                                               const PatchColumns &columns) {
#pragma unroll
    for (int i = 0; i < 4 * FRAGMENTS; i++) {
      int part = i / (2 * FRAGMENTS), n = i % (2 * FRAGMENTS);
      const u32(&terms)[4] = columns.terms[n / 2][Operand::term_plane(P)][part];
      product<P>(sums[m][Operand::set(P)][part][n], planes[Operand::plane(P)],
                 {terms[n % 2], terms[2 + n % 2]});
    }
    if constexpr (P + 1 < Operand::PRODUCT_COUNT) add_products<P + 1>(m, planes, columns);
  }

  /* It sums what the first so many fragments are `owing`. */
  __device__ __forceinline__ void add(const PatchSamples &rows, const PatchColumns &columns,
                                      int owing) {
#pragma unroll
    for (int m = 0; m < FRAGMENTS; m++) {
      const Step &samples = rows.fragments[m];
      u32 planes[Operand::PLANES][4];
      samples.make_planes(planes);
      if (m < owing) samples.add_owed(owed[m]);
      add_products(m, planes, columns);
    }
  }

  template <int UNROLLED>
  __device__ __forceinline__ void store(const SliceSums &to, int row, int column) {
    int q = threadIdx.x % 4;
#pragma unroll UNROLLED
    for (int m = 0; m < FRAGMENTS; m++, shift_down<1>(sums), shift_down<1>(owed)) {
      OperandSum products[2][2 * FRAGMENTS][4];
#pragma unroll
      for (int h = 0; h < 2; h++) {
        int short_by = whole_owed(owed[0][h]);
#pragma unroll
        for (int i = 0; i < 8 * FRAGMENTS; i++) {
          /* Input e of the lane's n-th pair of columns. */
          int part = i % 2, e = i / 2 % 2, n = i / 4;
          int eight = PAIRS_INPUTS ? n / 2 * 2 + e : n, place = PAIRS_INPUTS ? n % 2 : e;
          Sum sets[Operand::SETS];
#pragma unroll
          for (int s = 0; s < Operand::SETS; s++) sets[s] = sums[0][s][part][eight][2 * h + place];
          OperandSum total = Operand::total(sets);
          products[h][n][i % 4] = !part ? total : Operand::OWES ? -(total + short_by) : -total;
        }
      }
      deal_rows(products);
#pragma unroll
      for (int h = 0; h < 2; h++)
        to.store(products[h], [=](int n) {
          return InputPair{(row ^ 16 * m) + product_row(h),
                           column +
                               (PAIRS_INPUTS ? n / 2 * 16 + 4 * q + n % 2 * 2 : 8 * n + 2 * q)};
        });
    }
  }
};
