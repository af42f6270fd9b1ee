/* The beamformer on Hopper's warpgroup tensor cores.
 *
 * One thread feeds a ring of stages through the copy engine, and two warpgroups multiply 64 times
 * each by the tile's beams. The two thread blocks of a cluster have the same beams, and load half
 * of the weights each. Thread blocks stay for many tiles, so that loads go on beside the stores. */
#include "beamformer/cuda/common.cuh"
#include "kernels/tile_queue.cuh"
#include "kernels/wgmma.cuh"

using Ring = StageRing<STAGES, STAGE_BYTES>;
using Queue = TileQueue<STAGES>;
constexpr int MULTIPLYING_WARPS = 8;

__device__ __forceinline__ int4 weight_box(const Tile &tile, int stage, int pol, int half) {
  return {stage * STAGE_ROW_BYTES, tile.beam + half * COLUMNS / 2, pol, tile.channel};
}

/* Memory loses a sixth of its rate to reads that trickle in between writes. So a few tiles in a row
 * fetch what BURST_BANDS bands will read: each takes one row and one column of a band's tiles. */
__device__ __forceinline__ void prefetch_burst(u32 index, const beamform_arguments &arguments) {
  constexpr u32 ROWS = 2 * BAND_PAIRS, BAND_TILES = ROWS * BEAM_TILES;
  constexpr u32 SHARES = ROWS > BEAM_TILES ? ROWS : BEAM_TILES;
  u32 place = index % max(BURST_BANDS * BAND_TILES, 1);
  u32 band = place / SHARES, share = place % SHARES, first = index - place + band * BAND_TILES;
  if (band >= BURST_BANDS || first >= TILES) return;
  Tile row(first + share, arguments), column(first + share * ROWS, arguments);
#pragma unroll 1
  for (int stage = 0; stage < TILE_STAGES; stage++) {
    for (int piece = 0; share < ROWS && row.is_wanted(arguments) && piece < PIECES; piece++)
      prefetch_box(arguments.sample_map, row.sample_corner(stage, piece));
    for (int i = 0; share < BEAM_TILES && i < 2 * POLS; i++)
      prefetch_box(arguments.weight_map, weight_box(column, stage, i / 2, i % 2));
  }
}

__device__ __forceinline__ void load(Ring ring, Queue queue, const beamform_arguments &arguments) {
  int half = blockIdx.x % 2;
  auto is_wanted = [&](u32 index) { return Tile(index, arguments).is_wanted(arguments); };
  for (u32 index; (index = queue.draw(arguments.drawn_pairs, TILES, is_wanted)) < TILES;) {
    Tile tile(index, arguments);
    if (BURST_BANDS) prefetch_burst(index, arguments);
#pragma unroll 1
    for (int stage = 0; stage < TILE_STAGES; stage++, ring.advance()) {
      ring.drained().await(ring.phase ^ 1);
      ring.filled().expect(STAGE_BYTES);
#pragma unroll
      for (int piece = 0; piece < PIECES; piece++)
        copy_box(ring.buffer() + piece * PIECE_BYTES, arguments.sample_map,
                 tile.sample_corner(stage, piece), ring.filled(), false);
#pragma unroll
      for (int pol = 0; pol < POLS; pol++)
        copy_box(ring.buffer() + weight_offset(pol, half * COLUMNS / 2, 0), arguments.weight_map,
                 weight_box(tile, stage, pol, half), ring.filled(), true);
    }
  }
  ring.await_all_drained();
}

/* Starts the products of a stage. Their terms must stay in registers until they are done. */
template <int STEP_COUNT> struct StageProducts {
  static constexpr int TERM_STEPS = PLANAR ? STEP_COUNT / 2 : STEP_COUNT;
  u32 terms[TERM_STEPS][POLS][2][4];

  __device__ __forceinline__ void start(TileSums &sums, const Ring &ring, const Tile &tile) {
    LaneSamples samples[STEP_COUNT];
    u64 weights = swizzled_columns<STAGE_ROW_BYTES>(ring.buffer() + SAMPLE_BYTES);
    ring.filled().await(ring.phase);
#pragma unroll
    for (int step = 0; step < STEP_COUNT; step++) samples[step].load(ring.buffer(), tile, step);
#pragma unroll
    for (int i = 0; i < STEP_COUNT * POLS; i++) {
      int step = i / POLS, pol = i % POLS;
      if constexpr (PLANAR)
        samples[step].make_planes(terms[step / 2][pol], pol, step % 2);
      else
        samples[step].make_terms(terms[step][pol], pol);
    }
    pin(terms);
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < STEP_COUNT * POLS; i++) {
      int step = i / POLS, pol = i % POLS;
      u64 columns = weights + (pol * POL_WEIGHT_BYTES + step * 32) / 16;
      const u32(&rows)[2][4] = terms[PLANAR ? step / 2 : step][pol];
      bool imaginary_weights = PLANAR && step % 2;
      if (imaginary_weights)
        wgmma<OPERANDS, COLUMNS, PLANAR>(sums.values[pol][0], rows[1], columns);
      else
        wgmma<OPERANDS, COLUMNS>(sums.values[pol][0], rows[0], columns);
      wgmma<OPERANDS, COLUMNS>(sums.values[pol][1], rows[!imaginary_weights], columns);
    }
    wgmma_commit();
    if constexpr (OPERANDS == OPERANDS_BITS) {
      pin(terms); /* count beside the products, not before them */
#pragma unroll
      for (int i = 0; i < STEP_COUNT * POLS; i++)
        sums.count_ones(i % POLS, terms[i / POLS][i % POLS]);
      pin(sums.ones);
    }
  }
};

/* Planes take half the registers, so those of a second stage are made beside the first's products.
 */
constexpr int GROUP_STEPS = (PLANAR ? 2 : 1) * STAGE_STEPS;

template <int STEP_COUNT>
__device__ __forceinline__ void multiply_group(TileSums &sums, Ring &ring, const Tile &tile) {
  constexpr int MORE_STEPS = STEP_COUNT > STAGE_STEPS ? STEP_COUNT - STAGE_STEPS : 0;
  Barrier first_drained = ring.drained();
  StageProducts<STEP_COUNT - MORE_STEPS>().start(sums, ring, tile);
  ring.advance();
  if constexpr (MORE_STEPS > 0) StageProducts<MORE_STEPS>().start(sums, ring, tile);
  wgmma_await<0>();
  first_drained.arrive_in_cluster();
  if (MORE_STEPS) ring.drained().arrive_in_cluster(), ring.advance();
}

__device__ __forceinline__ void multiply(Ring ring, Queue queue,
                                         const beamform_arguments &arguments, float *exchange) {
  for (u32 index; (index = warp_uniform(queue.next())) < TILES;) {
    Tile started(index, arguments);
    /* Or the compiler would keep them for each lane, and convert them for each product. */
    ring.stage = warp_uniform(ring.stage), ring.data = warp_uniform(ring.data);
    TileSums sums;
    pin(sums.values);
#pragma unroll 1
    for (int group = 0; group < STEPS / GROUP_STEPS; group++)
      multiply_group<GROUP_STEPS>(sums, ring, started);
    if constexpr (STEPS % GROUP_STEPS > 0) multiply_group<STEPS % GROUP_STEPS>(sums, ring, started);
    pin(sums.values);
    /* Or the addresses would be worked out before the products, and spill meanwhile. */
    Tile tile(warp_uniform(index), arguments);
    sums.complete(arguments.weight_terms, tile);
    store_tile(sums, arguments, tile, exchange);
    __syncwarp();
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    beamform(const __grid_constant__ beamform_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS], slots[Queue::SHARED_WORDS];
  Ring ring(shared_address(stages) + EXCHANGE_BYTES, barriers);
  Queue queue(slots);
  ring.init(1, 2 * MULTIPLYING_WARPS);
  if (warp_uniform(threadIdx.x / 128) == 2) {
    shrink_registers<40>();
    if (warp_uniform(threadIdx.x % 128 / 32) == 0 && is_elected()) load(ring, queue, arguments);
  } else {
    grow_registers<232>();
    multiply(ring, queue, arguments, (float *)stages);
  }
}
