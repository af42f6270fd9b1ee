/* Warp-wide tensor-core products of 16 rows and 8 columns, 32 bytes deep.
 *
 * With g = lane / 4 and q = lane % 4: a[2 k + h] is word 4 k + q of row 8 h + g; b[k] is word
 * 4 k + q of column g; d[2 h + e] is row 8 h + g and column 2 q + e. SM 80 has that as one
 * instruction, and 75 builds it from smaller ones. */
#pragma once
#include "kernels/shared_memory.cuh"

#define MMA_16X8 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#define MMA_8X8 " {%0,%1}, {%2}, {%3}, {%0,%1};"
#define MMA_SUMS(kind) kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])
#define MMA_INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])

#define MMA_INTEGERS(deep, half_as_deep, types)                                                    \
  if constexpr (SM >= 80) {                                                                        \
    asm("mma.sync.aligned.m16n8k" deep ".row.col.s32." types ".s32" MMA_16X8                       \
        : MMA_SUMS("+r")                                                                           \
        : MMA_INPUTS);                                                                             \
  } else {                                                                                         \
    _Pragma("unroll") for (int i = 0; i < 4; i++) asm(                                             \
        "mma.sync.aligned.m8n8k" half_as_deep ".row.col.s32." types ".s32" MMA_8X8 :               \
        "+r"(d[i % 2 * 2]), "+r"(d[i % 2 * 2 + 1]) : "r"(a[i]), "r"(b[i / 2]));                    \
  }

/* Integers of 8 bits, or signed ones of 4, which Hopper and later only emulate. */
template <int SM, int BITS, bool SIGNED_ROWS = true, bool SIGNED_COLUMNS = true>
__device__ __forceinline__ void mma(int (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (BITS == 4) {
    MMA_INTEGERS("64", "32", "s4.s4")
  } else if constexpr (SIGNED_ROWS && SIGNED_COLUMNS) {
    MMA_INTEGERS("32", "16", "s8.s8")
  } else if constexpr (SIGNED_ROWS) {
    MMA_INTEGERS("32", "16", "s8.u8")
  } else if constexpr (SIGNED_COLUMNS) {
    MMA_INTEGERS("32", "16", "u8.s8")
  } else {
    MMA_INTEGERS("32", "16", "u8.u8")
  }
}

/* fp16. */
template <int SM, int BITS>
__device__ __forceinline__ void mma(float (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (SM >= 80) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" MMA_16X8 : MMA_SUMS("+f") : MMA_INPUTS);
  } else {
#pragma unroll
    for (int k = 0; k < 2; k++)
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
          " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : MMA_SUMS("+f")
          : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[k]));
  }
}

/* These two need sm_80. Blackwell only emulates the second, which counts ones in a & b. */
__device__ __forceinline__ void mma_bfloat(float (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32" MMA_16X8 : MMA_SUMS("+f") : MMA_INPUTS);
}

__device__ __forceinline__ void mma_bits(int (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc" MMA_16X8
      : MMA_SUMS("+r")
      : MMA_INPUTS);
}

/* Volta's fp16 product, 8 bytes deep. Lanes 4 p to 4 p + 3, with those 16 higher, work on their own
 * 8 x 8 matrix. Lane l gives row and column l % 4 + 4 (l / 16), and holds in d[i] row
 * (l & 1) + (i & 2) + 4 (l / 16) and column (i & 5) + (l & 2). */
__device__ __forceinline__ void mma_volta(float (&d)[8], u32 a0, u32 a1, u32 b0, u32 b1) {
  asm("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32"
      " {%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%9}, {%10,%11}, {%0,%1,%2,%3,%4,%5,%6,%7};"
      : MMA_SUMS("+f"), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
      : "r"(a0), "r"(a1), "r"(b0), "r"(b1));
}
