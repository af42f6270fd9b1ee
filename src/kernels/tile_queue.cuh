/* Which tile a resident thread block takes next, in a cluster of two.
 *
 * Multiprocessors do not all reach memory at one rate, so with equal shares some end early, and
 * those under way drift apart in the cache. Instead the cluster's leader draws each pair of tiles
 * from a counter, and tells the roles of both blocks. Each role has its own copy of the queue. */
#pragma once
#include "kernels/stage_ring.cuh"

/* Both blocks must drain at least one stage of a ring of STAGE_COUNT for each tile. That keeps the
 * leader from lapping a role. */
template <int STAGE_COUNT> class TileQueue {
  static constexpr u32 SLOTS = 16;
  static_assert(SLOTS > STAGE_COUNT);

  u32 barriers; /* in shared memory, one for each slot; after them come the slots' pairs */
  u32 turn = 0;
  u32 drawn =
      blockIdx.x / 2 - gridDim.x / 2; /* the coming pair, less those that clusters start on */

  __device__ Barrier told() const { return {barriers + turn % SLOTS * 8}; }
  __device__ u32 slot() const { return barriers + SLOTS * 8 + turn % SLOTS * 4; }

public:
  static constexpr int SHARED_WORDS = SLOTS + SLOTS / 2;

  /* All threads make it before the ring's init, whose cluster barrier publishes these. */
  __device__ explicit TileQueue(const u64 *shared) : barriers(shared_address(shared)) {
    if (threadIdx.x < SLOTS) Barrier{barriers + 8 * threadIdx.x}.init(1);
  }

  /* A tile's index, or at the end the number of tiles or more. */
  __device__ u32 next() {
    told().await(turn / SLOTS % 2);
    u32 pair = load_shared<4>(slot());
    turn++;
    return 2 * pair + blockIdx.x % 2;
  }

  /* `next` for the one thread of each block that loads. A pair is passed over unless its first
   * tile is wanted. The counter is 0 between launches, and is read a turn early for its latency.
   * Without one, the clusters take equal shares. */
  template <class Test> __device__ u32 draw(unsigned *counter, u32 tiles, Test is_wanted) {
    told().expect(4);
    if (blockIdx.x % 2 == 0) {
      u32 pair;
      do {
        pair = gridDim.x / 2 + drawn;
        if (pair >= tiles / 2) break;
        drawn = counter ? atomicInc(counter, tiles / 2 - 1) : pair;
      } while (!is_wanted(2 * pair));
      for (u32 rank = 0; rank < 2; rank++) told().deliver(rank, slot(), pair);
    }
    return next();
  }

  /* True in one thread after its last draw. The launch is then done with the counter. */
  __device__ bool emptied_counter(u32 tiles) const {
    return blockIdx.x % 2 == 0 && drawn == tiles / 2 - 1;
  }
};
