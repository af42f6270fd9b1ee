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

__device__ __forceinline__ int4 sample_box(const Tile &tile, int stage) {
  if (BLOCKED) return {0, stage * STAGE_RECEIVERS, tile.time / BLOCK_TIMES, tile.stored_channel};
  return {stage * SAMPLE_ROW_BYTES, tile.time, 0, tile.stored_channel};
}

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
    if (share < ROWS && row.is_wanted(arguments))
      prefetch_box(arguments.sample_map, sample_box(row, stage));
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
      copy_box(ring.buffer(), arguments.sample_map, sample_box(tile, stage), ring.filled(), false);
#pragma unroll
      for (int pol = 0; pol < POLS; pol++)
        copy_box(ring.buffer() + weight_offset(pol, half * COLUMNS / 2, 0), arguments.weight_map,
                 weight_box(tile, stage, pol, half), ring.filled(), true);
    }
  }
  ring.await_all_drained();
}

template <int STEP_COUNT>
__device__ __forceinline__ void multiply_stage(TileSums &sums, Ring &ring) {
  u32 terms[STEP_COUNT][POLS][2][4];
  u64 weights = swizzled_columns<STAGE_ROW_BYTES>(ring.buffer() + SAMPLE_BYTES);
  ring.filled().await(ring.phase);
#pragma unroll
  for (int i = 0; i < STEP_COUNT * POLS; i++)
    load_terms(terms[i / POLS][i % POLS], ring.buffer(), i % POLS, i / POLS);
  pin(terms);
  wgmma_begin();
#pragma unroll
  for (int i = 0; i < STEP_COUNT * POLS; i++)
#pragma unroll
    for (int part = 0; part < 2; part++)
      wgmma<OPERANDS, COLUMNS>(sums.values[i % POLS][part], terms[i / POLS][i % POLS][part],
                               weights + (i % POLS * POL_WEIGHT_BYTES + i / POLS * 32) / 16);
  wgmma_commit();
  if (OPERANDS == OPERANDS_BITS) pin(terms); /* count beside the products, not before them */
#pragma unroll
  for (int i = 0; i < STEP_COUNT * POLS; i++) sums.count_ones(i % POLS, terms[i / POLS][i % POLS]);
  if (OPERANDS == OPERANDS_BITS) pin(sums.ones);
  wgmma_await<0>();
  ring.drained().arrive_in_cluster();
  ring.advance();
}

__device__ __forceinline__ void multiply(Ring ring, Queue queue,
                                         const beamform_arguments &arguments) {
  __shared__ alignas(16) float exchange[DETECTS || GATHERS_ROWS ? EXCHANGE_BYTES / 4 : 1];
  for (u32 index; (index = queue.next()) < TILES;) {
    TileSums sums;
    pin(sums.values);
#pragma unroll 1
    for (int stage = 0; stage < STEPS / STAGE_STEPS; stage++)
      multiply_stage<STAGE_STEPS>(sums, ring);
    if (LAST_STEPS < STAGE_STEPS) multiply_stage<LAST_STEPS>(sums, ring);
    pin(sums.values);
    /* Or the addresses would be worked out before the products, and spill meanwhile. */
    Tile tile(warp_uniform(index), arguments);
    sums.complete(arguments.weight_terms, tile);
    store_tile(sums, arguments, tile, exchange);
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    beamform(const __grid_constant__ beamform_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS], slots[Queue::SHARED_WORDS];
  Ring ring{(shared_address(stages) + 1023) & ~1023u, shared_address(barriers)};
  Queue queue(slots);
  ring.init(1, 2 * MULTIPLYING_WARPS);
  if (warp_uniform(threadIdx.x / 128) == 2) {
    shrink_registers<40>();
    if (threadIdx.x % 128 == 0) load(ring, queue, arguments);
  } else {
    grow_registers<232>();
    multiply(ring, queue, arguments);
  }
}
