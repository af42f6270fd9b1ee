/* Hopper's warpgroup products: 64 rows in registers times columns in shared memory, 32 bytes deep.
 * The type of the sums picks the operands: int for 8-bit integers, float for fp16. */
#pragma once
#include "kernels/shared_memory.cuh"

/* Columns that lie 64 bytes apart, with the 64-byte swizzle. Adding n to it moves on 16 n bytes. */
__device__ __forceinline__ u64 swizzled_columns(u32 address) {
  return (address & 0x3ffff) >> 4 | 1ull << 16 | (512ull >> 4) << 32 | 2ull << 62;
}

#define WGMMA_4(kind, i) kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define WGMMA_16(kind, i)                                                                          \
  WGMMA_4(kind, i), WGMMA_4(kind, i + 4), WGMMA_4(kind, i + 8), WGMMA_4(kind, i + 12)
#define WGMMA_INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)
#define WGMMA "{.reg .pred keep; setp.eq.u32 keep, 0, 0; wgmma.mma_async.sync.aligned."
#define WGMMA_FIRST_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define WGMMA_N32 " {" WGMMA_FIRST_16 "}, {%16,%17,%18,%19}, %20, keep"
#define WGMMA_N64                                                                                  \
  " {" WGMMA_FIRST_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31},"         \
  " {%32,%33,%34,%35}, %36, keep"

/* Lane l of warp w holds, in d[4 n + 2 h + e], row 16 w + 8 h + l / 4 and column
 * 8 n + 2 (l % 4) + e. */
template <int COLUMNS>
__device__ __forceinline__ void wgmma(int (&d)[32], const u32 (&a)[4], u64 b) {
  if constexpr (COLUMNS == 64)
    asm volatile(WGMMA "m64n64k32.s32.s8.s8" WGMMA_N64 ";}"
                 : WGMMA_16("+r", 0), WGMMA_16("+r", 16)
                 : WGMMA_INPUTS);
  else
    asm volatile(WGMMA "m64n32k32.s32.s8.s8" WGMMA_N32 ";}" : WGMMA_16("+r", 0) : WGMMA_INPUTS);
}

template <int COLUMNS>
__device__ __forceinline__ void wgmma(float (&d)[32], const u32 (&a)[4], u64 b) {
  if constexpr (COLUMNS == 64)
    asm volatile(WGMMA "m64n64k16.f32.f16.f16" WGMMA_N64 ", 1, 1, 0;}"
                 : WGMMA_16("+f", 0), WGMMA_16("+f", 16)
                 : WGMMA_INPUTS);
  else
    asm volatile(WGMMA "m64n32k16.f32.f16.f16" WGMMA_N32 ", 1, 1, 0;}"
                 : WGMMA_16("+f", 0)
                 : WGMMA_INPUTS);
}

/* Keeps the compiler from moving a register's computation or use across wgmma_begin or
 * wgmma_await. Without it, ptxas serialises the products (its note C7510). */
__device__ __forceinline__ void pin(u32 &value) { asm volatile("" : "+r"(value)::"memory"); }
__device__ __forceinline__ void pin(int &value) { asm volatile("" : "+r"(value)::"memory"); }
__device__ __forceinline__ void pin(float &value) { asm volatile("" : "+f"(value)::"memory"); }
template <class T, int N> __device__ __forceinline__ void pin(T (&values)[N]) {
#pragma unroll
  for (int i = 0; i < N; i++) pin(values[i]);
}

__device__ __forceinline__ void wgmma_begin() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int STILL_PENDING> __device__ __forceinline__ void wgmma_await() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(STILL_PENDING) : "memory");
}
