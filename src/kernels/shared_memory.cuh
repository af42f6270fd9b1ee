/* Shared memory through 32-bit addresses, as the matrix and copy instructions take them. */
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;

__device__ __forceinline__ u32 shared_address(const void *pointer) {
  return u32(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void load_shared(u32 (&words)[4], u32 address) {
  asm volatile("ld.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
}

__device__ __forceinline__ void load_shared(u32 (&words)[2], u32 address) {
  asm volatile("ld.shared.v2.u32 {%0,%1}, [%2];"
               : "=r"(words[0]), "=r"(words[1])
               : "r"(address)
               : "memory");
}

/* Loads 1, 2 or 4 bytes. */
template <int BYTES> __device__ __forceinline__ u32 load_shared(u32 address) {
  u32 word;
  if constexpr (BYTES == 1)
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  else if constexpr (BYTES == 2)
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  else
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
  return word;
}

__device__ __forceinline__ void store_shared(u32 address, const u32 (&words)[4]) {
  asm volatile("st.shared.v4.u32 [%0], {%1,%2,%3,%4};" ::"r"(address), "r"(words[0]), "r"(words[1]),
               "r"(words[2]), "r"(words[3])
               : "memory");
}

/* Stores the low 1, 2 or 4 bytes of a word. */
template <int BYTES> __device__ __forceinline__ void store_shared(u32 address, u32 word) {
  if constexpr (BYTES == 1)
    asm volatile("st.shared.u8 [%0], %1;" ::"r"(address), "r"(word) : "memory");
  else if constexpr (BYTES == 2)
    asm volatile("st.shared.u16 [%0], %1;" ::"r"(address), "r"(word) : "memory");
  else
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}

/* Where Hopper's copy engine puts a byte of rows of 16 to 128 bytes, so that eight rows spread
 * over all banks. It is its own inverse. */
template <int ROW_BYTES> __device__ __forceinline__ u32 swizzled(u32 offset) {
  return offset ^ (offset >> 3 & (ROW_BYTES - 16));
}

/* Loads four matrices of 8 rows of 16 bytes. Lane 8 m + r gives the address of row r of matrix m,
 * and lane l gets word l % 4 of row l / 4 of each. It needs sm_75. */
__device__ __forceinline__ void load_matrices(u32 (&words)[4], u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
}

/* The same, but lane l gets the 16 bits at place l / 4 of rows 2 (l % 4) and 2 (l % 4) + 1. */
__device__ __forceinline__ void load_transposed_matrices(u32 (&words)[4], u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
}

/* The reverse of load_matrices. It needs sm_90. */
__device__ __forceinline__ void store_matrices(u32 address, const u32 (&words)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(address),
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

/* Starts a copy of 16 bytes from global memory. It needs sm_80. */
__device__ __forceinline__ void copy_async(u32 to, const void *from) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(from)
               : "memory");
}

/* The same, or zeros if not `wanted`. The condition `happens` costs no branch. */
__device__ __forceinline__ void copy_async_or_zeros(u32 to, const void *from, bool wanted,
                                                    bool happens = true) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.cg.shared.global.L2::128B [%0], "
               "[%1], 16, %2;}" ::"r"(to),
               "l"(from), "r"(wanted ? 16 : 0), "r"(u32(happens))
               : "memory");
}

__device__ __forceinline__ void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int STILL_PENDING> __device__ __forceinline__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STILL_PENDING) : "memory");
}

/* Waits for THREAD_COUNT threads, in whole warps, at a barrier from 1 to 15. */
template <int THREAD_COUNT> __device__ __forceinline__ void await_threads(int barrier) {
  asm volatile("barrier.sync %0, %1;" ::"r"(barrier), "n"(THREAD_COUNT) : "memory");
}

/* The same value. What follows from it stays in a rare branch, and takes no registers outside. */
__device__ __forceinline__ u32 unhoisted(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

/* A value that the whole warp shares, in a form that lets the compiler see so. */
template <class T> __device__ __forceinline__ T warp_uniform(T value) {
  return __shfl_sync(~0u, value, 0);
}
