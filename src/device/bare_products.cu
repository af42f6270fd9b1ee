/* Products with no loads or stores, by the fastest instruction that the GPU has for OPERAND_BITS.
 */
#include "device/bare_products_abi.h"
#if WARPGROUPS
#include "kernels/stage_ring.cuh"
#include "kernels/wgmma.cuh"
#else
#include "kernels/mma.cuh"
#endif

#if OPERAND_BITS < 16
using Sum = int;
#else
using Sum = float;
#endif

/* Zeros would draw less power, and so run at a higher clock. As floats these lie from 1 to 2. */
__device__ u32 noise(u32 index) {
  u32 word = index * 0x9e3779b9;
  word = (word ^ word >> 15) * 0x85ebca6b;
  return OPERAND_BITS == 16 ? (word & 0x83ff83ff) | 0x3c003c00 : word;
}

extern "C" __global__ void __launch_bounds__(BARE_THREADS, 1)
    multiply(const bare_arguments arguments) {
  Sum sums[BARE_SUMS] = {};
  u32 a[4], b[2] = {noise(~threadIdx.x), noise(~threadIdx.x << 1)};
  for (int i = 0; i < 4; i++) a[i] = noise(4 * threadIdx.x + i);
#if WARPGROUPS
  __shared__ alignas(1024) u32 columns[2 * BARE_SUMS * 8];
  for (int i = threadIdx.x; i < 2 * BARE_SUMS * 8; i += BARE_THREADS) columns[i] = noise(b[0] + i);
  publish_shared_stores();
  __syncthreads();
  constexpr int KIND = OPERAND_BITS == 1   ? OPERANDS_BITS
                       : OPERAND_BITS == 8 ? OPERANDS_INT8
                                           : OPERANDS_HALF;
  pin(sums), pin(a);
  wgmma_begin();
#endif
#pragma unroll 4
  for (int round = 0; round < BARE_ROUNDS; round++) {
#if WARPGROUPS
    wgmma<KIND, 2 * BARE_SUMS>(sums, a, swizzled_columns<32>(shared_address(columns)));
#else
#pragma unroll
    for (int i = 0; i < BARE_SUMS; i += OPERAND_BITS == 32 ? 1 : GENERATION == 70 ? 8 : 4) {
#if OPERAND_BITS == 32
      sums[i] = fmaf(sums[(i + 32) % BARE_SUMS], arguments.factor, float(a[i % 4]));
#elif GENERATION == 70
      mma_volta(*(float(*)[8]) & sums[i], a[0], a[1], b[0] ^ i, b[1]);
#elif OPERAND_BITS == 1
      mma_bits(*(Sum(*)[4]) & sums[i], a, {b[0] ^ i, b[1]});
#else
      mma<GENERATION, OPERAND_BITS>(*(Sum(*)[4]) & sums[i], a, {b[0] ^ i, b[1]});
#endif
    }
#endif
  }
#if WARPGROUPS
  wgmma_commit();
  wgmma_await<0>();
  pin(sums);
#endif
  Sum total = 0;
#pragma unroll
  for (int i = 0; i < BARE_SUMS; i++) total += sums[i];
  if (arguments.total) *arguments.total = float(total);
}
