/* Hopper's warpgroup products: 64 rows in registers times columns in shared memory, 32 bytes deep.
 */
#pragma once
#include "kernels/operands_abi.h"
#include "kernels/shared_memory.cuh"

/* Columns that lie 32, 64 or 128 bytes apart, with the swizzle of that width. Adding n to it moves
 * on 16 n bytes. */
template <int BYTES> __device__ __forceinline__ u64 swizzled_columns(u32 address) {
  return (address & 0x3ffff) >> 4 | 1ull << 16 | u64(8 * BYTES >> 4) << 32 |
         u64(3 - BYTES / 64) << 62;
}

#define WGMMA_4(kind, i) kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define WGMMA_SUMS_16(kind) WGMMA_4(kind, 0), WGMMA_4(kind, 4)
#define WGMMA_SUMS_32(kind) WGMMA_SUMS_16(kind), WGMMA_4(kind, 8), WGMMA_4(kind, 12)
#define WGMMA_SUMS_48(kind) WGMMA_SUMS_32(kind), WGMMA_4(kind, 16), WGMMA_4(kind, 20)
#define WGMMA_SUMS_64(kind) WGMMA_SUMS_48(kind), WGMMA_4(kind, 24), WGMMA_4(kind, 28)
#define WGMMA_SUMS_80(kind) WGMMA_SUMS_64(kind), WGMMA_4(kind, 32), WGMMA_4(kind, 36)
#define WGMMA_SUMS_96(kind) WGMMA_SUMS_80(kind), WGMMA_4(kind, 40), WGMMA_4(kind, 44)
#define WGMMA_SUMS_112(kind) WGMMA_SUMS_96(kind), WGMMA_4(kind, 48), WGMMA_4(kind, 52)
#define WGMMA_SUMS_128(kind) WGMMA_SUMS_112(kind), WGMMA_4(kind, 56), WGMMA_4(kind, 60)
#define WGMMA_SUMS_144(kind) WGMMA_SUMS_128(kind), WGMMA_4(kind, 64), WGMMA_4(kind, 68)
#define WGMMA_SUMS_160(kind) WGMMA_SUMS_144(kind), WGMMA_4(kind, 72), WGMMA_4(kind, 76)
#define WGMMA_NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define WGMMA_NAMES_32 WGMMA_NAMES_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define WGMMA_NAMES_48 WGMMA_NAMES_32 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define WGMMA_NAMES_64 WGMMA_NAMES_48 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define WGMMA_NAMES_80 WGMMA_NAMES_64 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define WGMMA_NAMES_96 WGMMA_NAMES_80 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define WGMMA_NAMES_112 WGMMA_NAMES_96 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define WGMMA_NAMES_128 WGMMA_NAMES_112 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA_NAMES_144 WGMMA_NAMES_128 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define WGMMA_NAMES_160 WGMMA_NAMES_144 ",%72,%73,%74,%75,%76,%77,%78,%79"
#define WGMMA_IF(width, inputs, kind, types, options)                                              \
  if constexpr (WIDTH == width)                                                                    \
  asm volatile(                                                                                    \
      "{.reg .pred keep; setp.eq.u32 keep, 0, 0; wgmma.mma_async.sync.aligned.m64n" #width types   \
      " {" WGMMA_NAMES_##width "}, " inputs ", keep" options ";}"                                  \
      : WGMMA_SUMS_##width(kind)                                                                   \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define WGMMA_ANY_WIDTH(...)                                                                       \
  WGMMA_IF(16, "{%8,%9,%10,%11}, %12", __VA_ARGS__);                                               \
  WGMMA_IF(32, "{%16,%17,%18,%19}, %20", __VA_ARGS__);                                             \
  WGMMA_IF(48, "{%24,%25,%26,%27}, %28", __VA_ARGS__);                                             \
  WGMMA_IF(64, "{%32,%33,%34,%35}, %36", __VA_ARGS__);                                             \
  WGMMA_IF(80, "{%40,%41,%42,%43}, %44", __VA_ARGS__);                                             \
  WGMMA_IF(96, "{%48,%49,%50,%51}, %52", __VA_ARGS__);                                             \
  WGMMA_IF(112, "{%56,%57,%58,%59}, %60", __VA_ARGS__);                                            \
  WGMMA_IF(128, "{%64,%65,%66,%67}, %68", __VA_ARGS__);                                            \
  WGMMA_IF(144, "{%72,%73,%74,%75}, %76", __VA_ARGS__);                                            \
  WGMMA_IF(160, "{%80,%81,%82,%83}, %84", __VA_ARGS__)

/* Lane l of warp w holds, in d[4 n + 2 h + e], row 16 w + 8 h + l / 4 and column
 * 8 n + 2 (l % 4) + e. The rows are laid out as for mma. In fp16 they may be NEGATED, at no cost.
 */
template <int KIND, int WIDTH, bool NEGATED = false, class Sum, int N>
__device__ __forceinline__ void wgmma(Sum (&d)[N], const u32 (&a)[4], u64 b) {
  static_assert(WIDTH % 16 == 0 && WIDTH <= 160 && WIDTH / 2 <= N &&
                (!NEGATED || KIND == OPERANDS_HALF));
  if constexpr (KIND == OPERANDS_INT8) {
    WGMMA_ANY_WIDTH("+r", "k32.s32.s8.s8", "");
  } else if constexpr (KIND == OPERANDS_BITS) {
    WGMMA_ANY_WIDTH("+r", "k256.s32.b1.b1.and.popc", "");
  } else if constexpr (KIND == OPERANDS_HALF && NEGATED) {
    WGMMA_ANY_WIDTH("+f", "k16.f32.f16.f16", ", -1, 1, 0");
  } else if constexpr (KIND == OPERANDS_HALF) {
    WGMMA_ANY_WIDTH("+f", "k16.f32.f16.f16", ", 1, 1, 0");
  } else {
    WGMMA_ANY_WIDTH("+f", "k16.f32.bf16.bf16", ", 1, 1, 0");
  }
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
