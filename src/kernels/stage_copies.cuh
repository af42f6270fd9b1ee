/* How the threads of a block bring stages into shared memory themselves, with no copy engine. */
#pragma once
#include "kernels/shared_memory.cuh"

/* A last pass over a stage may have no chunk for some threads. */
struct ChunkPlace {
  u32 address;
  bool exists;
};

/* A thread's CHUNKS copies of 16 bytes for each stage, into a ring of STAGE_COUNT. They are
 * ASYNCHRONOUS from Ampere on. Before that they wait in registers, one stage at a time. */
template <int CHUNKS, int STAGE_COUNT, bool ASYNCHRONOUS> class StageCopies {
  u32 held[ASYNCHRONOUS ? 1 : CHUNKS][4];

public:
  /* The stages that are under way while one is used. */
  static constexpr int AHEAD = ASYNCHRONOUS && STAGE_COUNT > 1 ? STAGE_COUNT - 1 : 1;

  /* A chunk that is not wanted is not read, and arrives as zeros. */
  __device__ __forceinline__ void start(int chunk, ChunkPlace to, const void *from, bool wanted) {
    if constexpr (ASYNCHRONOUS) {
      copy_async_or_zeros(to.address, from, wanted, to.exists);
    } else {
      uint4 words = wanted && to.exists ? __ldg((const uint4 *)from) : uint4{};
      held[chunk][0] = words.x, held[chunk][1] = words.y, held[chunk][2] = words.z,
      held[chunk][3] = words.w;
    }
  }

  /* After the last `start` of each stage, even of one with nothing to copy. */
  __device__ __forceinline__ void commit() {
    if constexpr (ASYNCHRONOUS) commit_copies();
  }

  /* Completes this thread's share of the oldest stage. place(chunk) is its `to`. */
  template <class Place> __device__ __forceinline__ void finish(Place place) {
    if constexpr (ASYNCHRONOUS) {
      await_copies<AHEAD - 1>();
    } else {
      if (STAGE_COUNT == 1) __syncthreads();
#pragma unroll
      for (int chunk = 0; chunk < CHUNKS; chunk++)
        if (ChunkPlace to = place(chunk); to.exists) store_shared(to.address, held[chunk]);
    }
  }
};
