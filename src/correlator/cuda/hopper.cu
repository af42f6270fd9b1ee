/* The correlator on Hopper's warpgroup tensor cores.
 *
 * One thread feeds a ring of stages through the copy engine. Three helper warps prepare each stage,
 * and two warpgroups multiply 64 rows each by the tile's 128 columns. The two thread blocks of a
 * cluster mostly have the same columns and load half each, since the L2 cache is the limit
 * otherwise. wgmma reads a pair of inputs as one 64-byte column, and takes its halves in turn. */
#include "correlator/cuda/auxiliary.cuh"
#include "correlator/cuda/hopper_operands.cuh"
#include "kernels/stage_ring.cuh"
#include "kernels/wgmma.cuh"

using Operand = HOPPER_OPERAND;
using Sum = Operand::Sum;
using Accumulators = Sum[Operand::ACCUMULATORS][2][32];

constexpr int MULTIPLYING_WARPS = 8, HELPER_WARPS = 3, HELPER_THREADS = 32 * HELPER_WARPS;
constexpr int PLANES_OFFSET = SIDES * SIDE_BYTES;
using Ring = StageRing<STAGES, PLANES_OFFSET + Operand::PLANES * SIDE_BYTES>;
/* The usual output is worth straight-line code, at the price of a longer compilation. */
constexpr bool SIMPLE_STORES = PRODUCTS == TRIANGLE && POLS == 2 && sizeof(TileSum) == 4;
static_assert(TILE_INPUTS == 128 && STAGE_BLOCKS % 2 == 0);

/* The sum of each column's imaginary parts over a run, kept with the run's last stage. A
 * warpgroup that starts halfway reads on into the padding, for products that it drops. */
__shared__ alignas(16) int column_sums[Operand::OWES_COLUMN_SUMS ? STAGES : 1][TILE_INPUTS + 64];

__device__ __forceinline__ void load(Ring ring, const correlate_arguments &arguments) {
  for (int index = blockIdx.x; index < arguments.tile_count; index += gridDim.x) {
    Tile tile(arguments, index);
    for (int stage = 0; stage < arguments.split_stages; stage++, ring.advance()) {
      ring.drained().await(ring.phase ^ 1);
      ring.filled().expect(tile.diagonal() ? SIDE_BYTES : 2 * SIDE_BYTES);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        u32 to = ring.buffer() + half * SIDE_BYTES / 2;
        int block = tile.time(stage) / BLOCK_TIMES + half * STAGE_BLOCKS / 2;
        if (!tile.shares_columns || half == blockIdx.x % 2)
          copy_box(to, arguments.tensor_map, tile.column / 2, block, tile.channel, ring.filled(),
                   tile.shares_columns);
        if (!tile.diagonal())
          copy_box(to + SIDE_BYTES, arguments.tensor_map, tile.row / 2, block, tile.channel,
                   ring.filled(), false);
      }
    }
  }
  /* The other thread block still signals these barriers: stay until it has. */
  for (int stage = 0; stage < STAGES; stage++, ring.advance()) ring.drained().await(ring.phase ^ 1);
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

/* Two warps do this, so that each thread meets the same four half columns in every block. */
__device__ __forceinline__ void sum_columns(const Ring &ring, int thread, int (&sums)[4],
                                            bool run_ends) {
#pragma unroll
  for (int block = 0; block < STAGE_BLOCKS; block++) {
    u32 words[4][4];
#pragma unroll
    for (int n = 0; n < 4; n++)
      load_shared(words[n], ring.buffer() + block * BLOCK_BYTES + 16 * (64 * n + thread));
#pragma unroll
    for (int i = 0; i < 16; i++)
      sums[i % 4] = __dp4a(int(words[i % 4][i / 4]), 0x01000100, sums[i % 4]);
  }
  if (!run_ends) return;
#pragma unroll
  for (int n = 0; n < 4; n++) {
    int whole = sums[n] + __shfl_xor_sync(~0u, sums[n], 1);
    if (thread % 2) column_sums[ring.stage][swizzle(64 * n + thread) / 2] = whole;
    sums[n] = 0;
  }
}

__device__ __forceinline__ void prepare(Ring ring, const correlate_arguments &arguments,
                                        int thread) {
  int sums[4] = {};
  for (int index = blockIdx.x; index < arguments.tile_count; index += gridDim.x) {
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
      if (Operand::OWES_COLUMN_SUMS && thread < 64 && TRIAL != 1)
        sum_columns(ring, thread, sums,
                    stage + 1 == arguments.split_stages || (stage + 1) % RUN_STAGES == 0);
      __syncwarp();
      if (thread % 32 == 0) ring.prepared().arrive();
    }
  }
}

constexpr int HALF_BLOCKS = STAGE_BLOCKS / 2;
using HalfTerms = u32[HALF_BLOCKS][Operand::TERMS][4];

/* Starts the products of half a stage, and waits for those of the half before. */
template <int PAIRS>
__device__ __forceinline__ void multiply_half(Accumulators &sums, HalfTerms &terms, u32 rows,
                                              u64 columns) {
  u32 words[HALF_BLOCKS][4];
#pragma unroll
  for (int b = 0; b < HALF_BLOCKS; b++) load_matrices(words[b], rows + b * BLOCK_BYTES);
#pragma unroll
  for (int i = 0; i < 4 * HALF_BLOCKS; i++) {
    u32 made[Operand::TERMS];
    Operand::rows(words[i / 4][i % 4], made);
#pragma unroll
    for (int k = 0; k < Operand::TERMS; k++) terms[i / 4][k][i % 4] = made[k];
  }
  pin(terms);
  wgmma_begin();
#pragma unroll
  for (int b = 0; b < HALF_BLOCKS; b++)
#pragma unroll
    for (int k = 0; k < Operand::TERMS; k++)
#pragma unroll
      for (int input = 0; input < 2; input++) {
        int offset = Operand::plane(k) * SIDE_BYTES + b * BLOCK_BYTES + 32 * input;
        wgmma<PAIRS>(sums[k % Operand::ACCUMULATORS][input], terms[b][k], columns + offset / 16);
      }
  wgmma_commit();
  wgmma_await<1>();
}

__device__ __forceinline__ void release(Barrier drained, bool wanted = true) {
  if (wanted && threadIdx.x % 32 < 2) drained.arrive_in(threadIdx.x % 32);
}

/* Sums a run into PAIRS pairs of columns from `first_pair`. It keeps the last stage. */
template <int PAIRS>
__device__ __forceinline__ void integrate(Accumulators &sums, Ring &ring, int stages,
                                          u32 row_offset, int first_pair) {
  u32 column_offset = (Operand::PLANES ? PLANES_OFFSET : 0) + 64 * first_pair;
  HalfTerms early, late;
  Barrier previous = {};
  pin(sums);
#pragma unroll 1
  for (;; previous = ring.drained(), ring.advance()) {
    u32 rows = ring.buffer() + row_offset;
    u64 columns = swizzled_columns(ring.buffer() + column_offset);
    ring.prepared().await(ring.phase);
    if constexpr (PAIRS > 0) multiply_half<PAIRS>(sums, early, rows, columns);
    release(previous, previous.address);
    if constexpr (PAIRS > 0)
      multiply_half<PAIRS>(sums, late, rows + SIDE_BYTES / 2, columns + SIDE_BYTES / 2 / 16);
    if (--stages == 0) break;
  }
  wgmma_await<0>();
  pin(sums);
}

__device__ __forceinline__ void add_column_sums(Accumulators &sums, const int *owed,
                                                int first_pair) {
#pragma unroll
  for (int n = 0; n < 8; n++) {
    int4 four = *(const int4 *)&owed[2 * first_pair + 16 * n + threadIdx.x % 4 * 4];
    int each[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < 8; i++) sums[1][i % 2][4 * n + i / 2] += each[i % 4];
  }
  __syncwarp();
}

template <int UNROLLED>
__device__ __forceinline__ void store(Accumulators &sums, const SliceSums &to, int row, int column,
                                      int pairs) {
#pragma unroll UNROLLED
  for (int first = 0; first < 64; first += 16) {
    if (first >= pairs) break;
#pragma unroll
    for (int h = 0; h < 2; h++) {
      Sum products[4][4];
#pragma unroll
      for (int i = 0; i < 8; i++) {
        int n = i / 2;
        Sum parts[Operand::ACCUMULATORS];
#pragma unroll
        for (int a = 0; a < Operand::ACCUMULATORS; a++)
          parts[a] = sums[a][i % 2][n / 2 * 4 + 2 * h + n % 2];
        products[n][i % 2 * 2] = Operand::real(parts);
        products[n][i % 2 * 2 + 1] = Operand::imag(parts);
      }
      to.store(row + 8 * h + threadIdx.x % 32 / 4, column + 2 * first + threadIdx.x % 4 * 4,
               products, [](int n) { return n / 2 * 16 + n % 2 * 2; });
    }
#pragma unroll
    for (int a = 0; a < 2 * Operand::ACCUMULATORS; a++) shift_down<8>(sums[a / 2][a % 2]);
  }
}

__device__ __forceinline__ void multiply(Ring ring, const correlate_arguments &arguments,
                                         int group) {
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (TRIAL == 3 && group == 1) __nanosleep(3000);
  for (int index = blockIdx.x; index < arguments.tile_count; index += gridDim.x) {
    Tile tile(arguments, index);
    u32 row_offset =
        (tile.diagonal() ? 0 : SIDE_BYTES) + chunk_offset(16 * warp + lane % 16, lane / 16);
    /* On the diagonal and at the array's edge, a warpgroup needs half the columns or none. */
    bool left = is_needed(tile.row + 64 * group, tile.column, 64);
    bool right = is_needed(tile.row + 64 * group, tile.column + 64, 64);
    int pairs = warp_uniform(32 * (left + right)), first_pair = warp_uniform(left ? 0 : 32);
#pragma unroll 1
    for (int stage = 0; stage < arguments.split_stages; stage += RUN_STAGES) {
      Accumulators sums = {};
      int stages = run_length(arguments, stage);
      if (pairs == 64)
        integrate<64>(sums, ring, stages, row_offset, 0);
      else if (pairs == 32)
        integrate<32>(sums, ring, stages, row_offset, first_pair);
      else
        integrate<0>(sums, ring, stages, row_offset, 0);
      if (Operand::OWES_COLUMN_SUMS) add_column_sums(sums, column_sums[ring.stage], first_pair);
      release(ring.drained());
      ring.advance();
      if (tile.channel >= arguments.channels || (TRIAL == 2 && arguments.begin == 0)) continue;
      SliceSums to = tile.sums(arguments, stage);
      int row = tile.row + 16 * warp, column = tile.column + 2 * first_pair;
      /* Or the addresses would be worked out before the products, and spill meanwhile. */
      row = warp_uniform(row), column = warp_uniform(column);
      if (SIMPLE_STORES && !to.add)
        store<4>(sums, {to.sums, nullptr, false}, row, column, pairs);
      else
        store<1>(sums, to, row, column, pairs);
    }
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    correlate(const __grid_constant__ correlate_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS];
  Ring ring{(shared_address(stages) + 1023) & ~1023u, shared_address(barriers)};
  ring.init(HELPER_WARPS, 2 * MULTIPLYING_WARPS);
  int group = warp_uniform(threadIdx.x / 128);
  if (group == 2) {
    shrink_registers<40>();
    if (threadIdx.x % 128 < HELPER_THREADS)
      prepare(ring, arguments, threadIdx.x % 128);
    else if (threadIdx.x % 32 == 0)
      load(ring, arguments);
  } else {
    grow_registers<232>();
    multiply(ring, arguments, group);
  }
}
