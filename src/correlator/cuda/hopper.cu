/* The correlator on Hopper's warpgroup tensor cores.
 *
 * One thread feeds a ring of stages through the copy engine. Three helper warps prepare each stage,
 * and two warpgroups multiply 64 rows each by the tile's 128 columns. The two thread blocks of a
 * cluster mostly have the same columns and load half each, since the L2 cache is the limit
 * otherwise.
 *
 * The copy engine is slow on short rows, so it moves four inputs as one, or else two, with the
 * swizzle of that width. wgmma reads all 128 columns as if they had the 32-byte swizzle. That
 * differs only in their order: column c is input c ^ (c / 8 % ROW_INPUTS). */
#include "correlator/cuda/auxiliary.cuh"
#include "correlator/cuda/hopper_operands.cuh"
#include "kernels/dot_product.cuh"
#include "kernels/tile_queue.cuh"
#include "kernels/wgmma.cuh"

using Operand = HOPPER_OPERAND;
using Sum = Operand::Sum;
using Accumulators = Sum[2][64]; /* real and imaginary parts */

constexpr int MULTIPLYING_WARPS = 8, HELPER_WARPS = 3, HELPER_THREADS = 32 * HELPER_WARPS;
/* Warpgroups start with 168 each. With 40, the column sums wait out each load and set the pace. */
constexpr int HELPER_REGISTERS = Operand::OWES_COLUMN_SUMS ? 56 : 40;
constexpr int PLANES_OFFSET = SIDES * SIDE_BYTES;
using Ring = StageRing<STAGES, PLANES_OFFSET + Operand::PLANES * SIDE_BYTES>;
using Queue = TileQueue<STAGES>;
/* The usual output is worth straight-line code, at the price of a longer compilation. */
constexpr bool SIMPLE_STORES = PRODUCTS == TRIANGLE && POLS == 2 && sizeof(TileSum) == 4;
static_assert(TILE_INPUTS == 128 && STAGE_BLOCKS % 2 == 0);

/* The sum of each column's imaginary parts over a run, kept with the run's last stage. A
 * warpgroup that starts halfway reads on into the padding, for products that it drops. */
__shared__ alignas(16) int column_sums[Operand::OWES_COLUMN_SUMS ? STAGES : 1][TILE_INPUTS + 64];

extern "C" __global__ void claim_counter(const counter_claim claim) {
  atomicCAS(&claim.counter->owner, 0, claim.ticket);
}

__device__ __forceinline__ void load(Ring ring, Queue queue, const correlate_arguments &arguments) {
  const counter_claim &claim = arguments.claim;
  bool owns = claim.counter && __ldcg(&claim.counter->owner) == claim.ticket;
  unsigned *counter = owns ? &claim.counter->drawn_pairs : nullptr;
  auto always = [](u32) { return true; };
  for (int index;
       (index = queue.draw(counter, arguments.tile_count, always)) < arguments.tile_count;) {
    Tile tile(arguments, index);
    for (int stage = 0; stage < arguments.split_stages; stage++, ring.advance()) {
      ring.drained().await(ring.phase ^ 1);
      ring.filled().expect(tile.diagonal() ? SIDE_BYTES : 2 * SIDE_BYTES);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        u32 to = ring.buffer() + half * SIDE_BYTES / 2;
        int block = tile.time(stage) / BLOCK_TIMES + half * STAGE_BLOCKS / 2;
        if (!tile.shares_columns || half == blockIdx.x % 2)
          copy_box(to, arguments.tensor_map, {0, tile.column / ROW_INPUTS, block, tile.channel},
                   ring.filled(), tile.shares_columns);
        if (!tile.diagonal())
          copy_box(to + SIDE_BYTES, arguments.tensor_map,
                   {0, tile.row / ROW_INPUTS, block, tile.channel}, ring.filled(), false);
      }
    }
  }
  if (owns && queue.emptied_counter(arguments.tile_count)) claim.counter->owner = 0;
  ring.await_all_drained();
}

template <class Operand> __device__ __forceinline__ void make_planes(u32 stage, int thread) {
  if constexpr (Operand::PLANES > 0) {
    constexpr int CHUNKS = SIDE_BYTES / 16, BATCH = 3;
#pragma unroll
    for (int first = 0; first < CHUNKS; first += BATCH * HELPER_THREADS) {
      u32 words[BATCH][4];
#pragma unroll
      for (int n = 0; n < BATCH; n++)
        load_shared(words[n], stage + 16 * min(first + n * HELPER_THREADS + thread, CHUNKS - 1));
#pragma unroll
      for (int n = 0; n < BATCH; n++) {
        int chunk = first + n * HELPER_THREADS + thread;
        u32 made[4][Operand::PLANES];
#pragma unroll
        for (int w = 0; w < 4; w++) Operand::columns(words[n][w], made[w]);
#pragma unroll
        for (int p = 0; p < Operand::PLANES; p++)
          if (chunk < CHUNKS)
            store_shared(stage + PLANES_OFFSET + p * SIDE_BYTES + 16 * chunk,
                         {made[0][p], made[1][p], made[2][p], made[3][p]});
      }
    }
    publish_shared_stores();
  }
}

/* Two warps sum one half of the columns, so that each thread meets the same two chunks in every
 * block. With `for_both`, `half` is this thread block's rank, and the other gets the sums too. */
__device__ __forceinline__ void sum_columns(const Ring &ring, int thread, int half, int (&sums)[2],
                                            bool run_ends, bool for_both) {
  int chunk = 128 * half + thread;
#pragma unroll
  for (int block = 0; block < STAGE_BLOCKS; block += 2) {
    u32 words[4][4];
#pragma unroll
    for (int n = 0; n < 4; n++)
      load_shared(words[n],
                  ring.buffer() + (block + n / 2) * BLOCK_BYTES + 16 * (chunk + n % 2 * 64));
#pragma unroll
    for (int i = 0; i < 16; i++)
      sums[i % 2] = dot_bytes(int(words[i / 8 * 2 + i % 2][i / 2 % 4]), 0x01000100, sums[i % 2]);
  }
  if (!run_ends) return;
#pragma unroll
  for (int n = 0; n < 2; n++) {
    int whole = sums[n] + __shfl_xor_sync(~0u, sums[n], 1);
    int *to = &column_sums[ring.stage][swizzle(chunk + 64 * n) / 2];
    if (thread % 2)
      *to = whole;
    else if (for_both)
      ring.prepared().deliver(half ^ 1, shared_address(to), whole);
    sums[n] = 0;
  }
}

__device__ __forceinline__ void prepare(Ring ring, Queue queue,
                                        const correlate_arguments &arguments, int thread) {
  int own = blockIdx.x % 2, sums[2][2] = {};
  for (int index; (index = warp_uniform(queue.next())) < arguments.tile_count;) {
    Tile tile(arguments, index);
    for (int stage = 0; stage < arguments.split_stages; stage++, ring.advance()) {
      ring.filled().await(ring.phase);
      if (is_ragged(arguments, tile.time(stage))) {
        clear_outside(arguments, tile.time(stage), ring.buffer(), tile.diagonal() ? 1 : 2, thread,
                      HELPER_THREADS);
        publish_shared_stores();
        asm volatile("barrier.sync 1, %0;" ::"n"(HELPER_THREADS) : "memory");
      }
      make_planes<Operand>(ring.buffer(), thread);
      /* Loads are slow beside the products, so blocks with the same columns sum half each. */
      bool run_ends = stage + 1 == arguments.split_stages || (stage + 1) % RUN_STAGES == 0;
      if (Operand::OWES_COLUMN_SUMS && thread < 64) {
        sum_columns(ring, thread, own, sums[0], run_ends, tile.shares_columns);
        if (!tile.shares_columns) sum_columns(ring, thread, own ^ 1, sums[1], run_ends, false);
      }
      __syncwarp();
      if (Operand::OWES_COLUMN_SUMS && run_ends && tile.shares_columns && thread == 0)
        ring.prepared().expect(TILE_INPUTS / 2 * sizeof(int));
      else if (thread % 32 == 0)
        ring.prepared().arrive();
    }
  }
}

template <int WIDTH>
__device__ __forceinline__ void multiply_stage(Accumulators &sums, u32 rows, u64 columns) {
  u32 words[STAGE_BLOCKS][4], terms[STAGE_BLOCKS][Operand::TERMS][4];
#pragma unroll
  for (int b = 0; b < STAGE_BLOCKS; b++) load_matrices(words[b], rows + b * BLOCK_BYTES);
#pragma unroll
  for (int i = 0; i < 4 * STAGE_BLOCKS; i++) {
    u32 made[Operand::TERMS];
    Operand::rows(words[i / 4][i % 4], made);
#pragma unroll
    for (int k = 0; k < Operand::TERMS; k++) terms[i / 4][k][i % 4] = made[k];
  }
  pin(terms);
  wgmma_begin();
#pragma unroll
  for (int b = 0; b < STAGE_BLOCKS; b++)
#pragma unroll
    for (int k = 0; k < Operand::TERMS; k++)
      wgmma<WHOLE_OPERANDS ? OPERANDS_INT8 : OPERANDS_HALF, WIDTH>(
          sums[k % 2], terms[b][k], columns + (k / 2 * SIDE_BYTES + b * BLOCK_BYTES) / 16);
  wgmma_commit();
  /* The other warpgroup fills this wait. Overlapping a warpgroup's own stages is slower. */
  wgmma_await<0>();
}

/* Sums a run into WIDTH columns from `first_column`. It keeps the last stage. */
template <int WIDTH>
__device__ __forceinline__ void integrate(Accumulators &sums, Ring &ring, int stages,
                                          u32 row_offset, int first_column) {
  u32 column_offset = (Operand::PLANES ? PLANES_OFFSET : 0) + 32 * first_column;
  pin(sums);
#pragma unroll 1
  for (;; ring.drained().arrive_in_cluster(), ring.advance()) {
    ring.prepared().await(ring.phase);
    if constexpr (WIDTH > 0)
      multiply_stage<WIDTH>(sums, ring.buffer() + row_offset,
                            swizzled_columns<32>(ring.buffer() + column_offset));
    if (--stages == 0) break;
  }
  pin(sums);
}

/* The first of a thread's two inputs in its n-th group of eight columns. */
__device__ __forceinline__ int first_input(int n) {
  return 8 * n + (threadIdx.x % 4 * 2 ^ (n % ROW_INPUTS & 2));
}

/* The accumulator of row 8 h + lane / 4 and of input first_input(n) + e. */
__device__ constexpr int accumulator(int n, int h, int e) { return 4 * n + 2 * h + (e ^ n % 2); }

__device__ __forceinline__ void add_column_sums(Accumulators &sums, const int *owed) {
#pragma unroll
  for (int n = 0; n < 16; n++) {
    int2 two = *(const int2 *)&owed[first_input(n)];
#pragma unroll
    for (int h = 0; h < 2; h++)
      sums[1][accumulator(n, h, 0)] += two.x, sums[1][accumulator(n, h, 1)] += two.y;
  }
  __syncwarp();
}

template <int UNROLLED>
__device__ __forceinline__ void store(Accumulators &sums, const SliceSums &to, int row, int column,
                                      int width) {
#pragma unroll UNROLLED
  for (int first = 0; first < TILE_INPUTS; first += 32) {
    if (first >= width) break;
#pragma unroll
    for (int h = 0; h < 2; h++) {
      Sum products[4][4];
#pragma unroll
      for (int i = 0; i < 16; i++)
        products[i / 4][i % 4] = Operand::unscaled(sums[i % 2][accumulator(i / 4, h, i / 2 % 2)]);
      to.store(row + 8 * h + threadIdx.x % 32 / 4, column + first, products,
               [](int n) { return first_input(n); });
    }
    shift_down<16>(sums[0]);
    shift_down<16>(sums[1]);
  }
}

__device__ __forceinline__ void multiply(Ring ring, Queue queue,
                                         const correlate_arguments &arguments, int group) {
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (int index; (index = warp_uniform(queue.next())) < arguments.tile_count;) {
    Tile tile(arguments, index);
    u32 row_offset =
        (tile.diagonal() ? 0 : SIDE_BYTES) + chunk_offset(16 * warp + lane % 16, lane / 16);
    /* On the diagonal and at the array's edge, a warpgroup needs half the columns or none. */
    bool left = is_needed(tile.row + 64 * group, tile.column, 64);
    bool right = is_needed(tile.row + 64 * group, tile.column + 64, 64);
    int width = warp_uniform(64 * (left + right)), first_column = warp_uniform(left ? 0 : 64);
#pragma unroll 1
    for (int stage = 0; stage < arguments.split_stages; stage += RUN_STAGES) {
      Accumulators sums = {};
      int stages = run_length(arguments, stage);
      if (width == 128)
        integrate<128>(sums, ring, stages, row_offset, 0);
      else if (width == 64)
        integrate<64>(sums, ring, stages, row_offset, first_column);
      else
        integrate<0>(sums, ring, stages, row_offset, 0);
      if (Operand::OWES_COLUMN_SUMS) add_column_sums(sums, column_sums[ring.stage] + first_column);
      ring.drained().arrive_in_cluster();
      ring.advance();
      if (tile.channel >= arguments.channels) continue;
      SliceSums to = tile.sums(arguments, stage);
      /* Or the addresses would be worked out before the products, and spill meanwhile. */
      int row = warp_uniform(tile.row + 16 * warp),
          column = warp_uniform(tile.column + first_column);
      if (SIMPLE_STORES && !to.add)
        store<4>(sums, {to.sums, nullptr, false}, row, column, width);
      else
        store<1>(sums, to, row, column, width);
    }
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    correlate(const __grid_constant__ correlate_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS], slots[Queue::SHARED_WORDS];
  Ring ring{(shared_address(stages) + 1023) & ~1023u, shared_address(barriers)};
  Queue queue(slots);
  ring.init(HELPER_WARPS, 2 * MULTIPLYING_WARPS);
  int group = warp_uniform(threadIdx.x / 128);
  if (group == 2) {
    shrink_registers<HELPER_REGISTERS>();
    if (threadIdx.x % 128 < HELPER_THREADS)
      prepare(ring, queue, arguments, threadIdx.x % 128);
    else if (threadIdx.x % 32 == 0)
      load(ring, queue, arguments);
  } else {
    grow_registers<(3 * 168 - HELPER_REGISTERS) / 2>();
    multiply(ring, queue, arguments, group);
  }
}
