/* The beamformer on Hopper's warpgroup tensor cores.
 *
 * One thread feeds a ring of stages through the copy engine, and two warpgroups multiply 64 times
 * each by the tile's beams. The two thread blocks of a cluster have the same beams, and load half
 * of the weights each. Thread blocks stay for many tiles, so that loads go on beside the stores. */
#include "beamformer/cuda/common.cuh"
#include "kernels/stage_ring.cuh"
#include "kernels/wgmma.cuh"

using Ring = StageRing<STAGES, STAGE_BYTES>;
constexpr int MULTIPLYING_WARPS = 8;

/* Both tiles of a cluster must agree on this. */
__device__ __forceinline__ bool is_wanted(const Tile &tile, const beamform_arguments &arguments) {
  return tile.has_channel() && (tile.time & -2 * TILE_TIMES) < arguments.times;
}

__device__ __forceinline__ void load(Ring ring, const beamform_arguments &arguments) {
  int half = blockIdx.x % 2;
  for (unsigned index = blockIdx.x; index < TILES; index += gridDim.x) {
    Tile tile(index, arguments);
    if (!is_wanted(tile, arguments)) continue;
#pragma unroll 1
    for (int stage = 0; stage < TILE_STAGES; stage++, ring.advance()) {
      ring.drained().await(ring.phase ^ 1);
      ring.filled().expect(STAGE_BYTES);
      if (BLOCKED)
        copy_box(ring.buffer(), arguments.sample_map, 0, stage * STAGE_RECEIVERS,
                 tile.time / BLOCK_TIMES, tile.stored_channel, ring.filled(), false);
      else
        copy_box(ring.buffer(), arguments.sample_map, stage * SAMPLE_ROW_BYTES, tile.time, 0,
                 tile.stored_channel, ring.filled(), false);
#pragma unroll
      for (int pol = 0; pol < POLS; pol++)
        copy_box(ring.buffer() + weight_offset(pol, half * COLUMNS / 2, 0), arguments.weight_map,
                 stage * STAGE_ROW_BYTES, tile.beam + half * COLUMNS / 2, pol, tile.channel,
                 ring.filled(), true);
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

__device__ __forceinline__ void multiply(Ring ring, const beamform_arguments &arguments) {
  __shared__ alignas(16) float exchange[DETECTS || GATHERS_ROWS ? EXCHANGE_BYTES / 4 : 1];
  for (unsigned index = blockIdx.x; index < TILES; index += gridDim.x) {
    Tile tile(index, arguments);
    if (!is_wanted(tile, arguments)) continue;
    TileSums sums;
    pin(sums.values);
#pragma unroll 1
    for (int stage = 0; stage < STEPS / STAGE_STEPS; stage++)
      multiply_stage<STAGE_STEPS>(sums, ring);
    if (LAST_STEPS < STAGE_STEPS) multiply_stage<LAST_STEPS>(sums, ring);
    pin(sums.values);
    /* Or the addresses would be worked out before the products, and spill meanwhile. */
    tile = Tile(warp_uniform(index), arguments);
    sums.complete(arguments.weight_terms, tile);
    store_tile(sums, arguments, tile, exchange);
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    beamform(const __grid_constant__ beamform_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS];
  Ring ring{(shared_address(stages) + 1023) & ~1023u, shared_address(barriers)};
  ring.init(1, 2 * MULTIPLYING_WARPS);
  if (warp_uniform(threadIdx.x / 128) == 2) {
    shrink_registers<40>();
    if (threadIdx.x % 128 == 0) load(ring, arguments);
  } else {
    grow_registers<232>();
    multiply(ring, arguments);
  }
}
