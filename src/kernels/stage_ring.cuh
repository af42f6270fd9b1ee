/* Hopper's pipeline: the copy engine fills a ring of stages, and barriers hand each one on. */
#pragma once
#include "kernels/shared_memory.cuh"

struct Barrier {
  u32 address;

  __device__ void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
  }
  __device__ void await(u32 phase) const {
    asm volatile("{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 " @!done bra again;}" ::"r"(address),
                 "r"(phase)
                 : "memory");
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }
  /* Arrives, and holds the barrier until copies have delivered so many bytes. */
  __device__ void expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  /* A whole warp calls this. It arrives once in each of the two thread blocks of the cluster. */
  __device__ void arrive_in_cluster() const {
    u32 rank = threadIdx.x % 32;
    if (rank < 2)
      asm volatile("{.reg .u32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
                   " mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(address),
                   "r"(rank)
                   : "memory");
  }
  /* Delivers 4 bytes to the cluster's thread block of that rank, whose barrier must expect them. */
  __device__ void deliver(u32 rank, u32 to, u32 word) const {
    asm volatile(
        "{.reg .u32 to, at; mapa.shared::cluster.u32 to, %0, %2;"
        " mapa.shared::cluster.u32 at, %1, %2;"
        " st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [to], %3, [at];}" ::"r"(to),
        "r"(address), "r"(rank), "r"(word)
        : "memory");
  }
};

/* Each role walks round the ring with its own copy. A stage is filled by the copy engine, prepared
 * by helper warps, and drained by the warps that multiply. */
template <int COUNT, int BYTES> struct StageRing {
  static constexpr int BARRIERS = 3 * COUNT;
  u32 data, barriers;
  int stage = 0;
  u32 phase = 0;

  /* The stages start at the next multiple of 1024 bytes, for the swizzle. The addresses are
   * shuffled, or each turn of a loop would work them out anew from a slow special register. */
  __device__ StageRing(u32 stages, const u64 *shared_barriers)
      : data(warp_uniform((stages + 1023) & ~1023u)),
        barriers(warp_uniform(shared_address(shared_barriers))) {}

  __device__ u32 buffer() const { return data + stage * BYTES; }
  __device__ Barrier filled() const { return {barriers + 8 * stage}; }
  __device__ Barrier prepared() const { return {barriers + 8 * (COUNT + stage)}; }
  __device__ Barrier drained() const { return {barriers + 8 * (2 * COUNT + stage)}; }
  __device__ void advance() {
    if (++stage == COUNT) stage = 0, phase ^= 1;
  }

  /* The loader ends with this, as the other thread block still signals its barriers. */
  __device__ void await_all_drained() {
    for (int i = 0; i < COUNT; i++, advance()) drained().await(phase ^ 1);
  }

  /* All threads of the cluster call this. */
  __device__ void init(int preparers, int drainers) const {
    if (threadIdx.x < COUNT) {
      StageRing ring = *this;
      ring.stage = threadIdx.x;
      ring.filled().init(1);
      ring.prepared().init(preparers);
      ring.drained().init(drainers);
      asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;");
    }
    __syncthreads();
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }
};

/* True in one lane of a warp. In that lane the compiler knows that it runs alone, which spares it a
 * loop round each copy. */
__device__ __forceinline__ bool is_elected() {
  u32 elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

/* Copies the box at a corner in a tensor, to this thread block or to both of its cluster. */
__device__ __forceinline__ void copy_box(u32 to, const void *map, int4 at, Barrier filled,
                                         bool to_both) {
  if (to_both)
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
                 "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(filled.address),
                 "h"((unsigned short)3)
                 : "memory");
  else
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                 "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(filled.address)
                 : "memory");
}

/* Brings such a box into the L2 cache. */
__device__ __forceinline__ void prefetch_box(const void *map, int4 at) {
  asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(map),
               "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w));
}

/* Ordinary stores to shared memory need this before wgmma or the copy engine touch the bytes. */
__device__ __forceinline__ void publish_shared_stores() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

template <int REGISTERS> __device__ __forceinline__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ __forceinline__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}
