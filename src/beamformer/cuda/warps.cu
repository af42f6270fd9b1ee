/* The beamformer on warp-wide tensor cores or, with GENERATION 0, on none. Each of eight warps
 * takes 16 times of a tile, and all of them load the stages to come while they multiply. */
#include "beamformer/cuda/common.cuh"
#include "beamformer/cuda/loader.cuh"
#include "kernels/dot_product.cuh"
#include "kernels/mma.cuh"

constexpr int THREADS = 256;

__device__ __forceinline__ u32 stage_buffer(u32 stage) {
  extern __shared__ uint4 stages[];
  return shared_address(stages) + stage % STAGES * STAGE_BYTES;
}

#if GENERATION
template <class Sum>
__device__ __forceinline__ void product(Sum (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (OPERANDS == OPERANDS_BFLOAT)
    mma_bfloat(d, a, b);
  else if constexpr (OPERANDS == OPERANDS_BITS)
    mma_bits(d, a, b);
  else
    mma<GENERATION, OPERAND_BITS>(d, a, b);
}

/* One step's operands in registers. */
struct Step {
  LaneSamples samples;
  u32 weights[POLS][COLUMNS / 16][4];

  __device__ __forceinline__ void load(u32 stage, const Tile &tile, int step) {
    u32 lane = threadIdx.x % 32;
    samples.load(stage, tile, step);
#pragma unroll
    for (int i = 0; i < POLS * COLUMNS / 16; i++)
      if (u32 beam = i / POLS * 16; beam < USED_COLUMNS)
        load_matrices(
            weights[i % POLS][i / POLS],
            stage + beam * STAGE_ROW_BYTES +
                weight_offset(i % POLS, lane / 16 * 8 + lane % 8, 32 * step + lane / 8 % 2 * 16));
  }

  __device__ __forceinline__ void multiply(TileSums &sums) const {
#pragma unroll
    for (int pol = 0; pol < POLS; pol++) {
      u32 terms[2][4];
      samples.make_terms(terms, pol);
      sums.count_ones(pol, terms);
#pragma unroll
      for (int k = 0; k < COLUMNS / 4; k++) {
        int part = k / (COLUMNS / 8), n = k % (COLUMNS / 8);
        const u32 *words = &weights[pol][n / 2][n % 2 * 2];
        if (8 * n < USED_COLUMNS)
          product(*(Sum(*)[4]) & sums.values[pol][part][4 * n], terms[part], {words[0], words[1]});
      }
    }
  }
};
#else
__device__ __forceinline__ Sum add_products(u32 a, u32 b, Sum sum) {
  if (OPERANDS == OPERANDS_BITS) return sum + __popc(a & b);
  if (OPERANDS == OPERANDS_INT8) return dot_bytes(int(a), int(b), int(sum));
  auto floats = [](u32 word) {
    return OPERANDS == OPERANDS_HALF ? unpack_halves(word) : unpack_bfloats(word);
  };
  return fmaf(floats(a).y, floats(b).y, fmaf(floats(a).x, floats(b).x, sum));
}

/* The four lanes of a row pass its words round. */
__device__ __forceinline__ void multiply_step(TileSums &sums, u32 stage, const Tile &tile,
                                              int step) {
  u32 lane = threadIdx.x % 32, terms[POLS][2][4];
  LaneSamples samples;
  samples.load(stage, tile, step);
#pragma unroll
  for (int pol = 0; pol < POLS; pol++) {
    samples.make_terms(terms[pol], pol);
    sums.count_ones(pol, terms[pol]);
#pragma unroll 1
    for (int word = 0; word < 8; word++) {
      u32 rows[4];
#pragma unroll
      for (int k = 0; k < 4; k++)
        rows[k] =
            __shfl_sync(~0u, word < 4 ? terms[pol][k / 2][k % 2] : terms[pol][k / 2][2 + k % 2],
                        lane / 4 * 4 + word % 4);
#pragma unroll
      for (int i = 0; i < USED_COLUMNS / 4; i++) {
        u32 weights = load_shared<4>(
            stage + weight_offset(pol, i / 2 * 8 + lane % 4 * 2 + i % 2, 32 * step + 4 * word));
#pragma unroll
        for (int k = 0; k < 4; k++) {
          Sum &sum = sums.values[pol][k / 2][i / 2 * 4 + k % 2 * 2 + i % 2];
          sum = add_products(rows[k], weights, sum);
        }
      }
    }
  }
}
#endif

__device__ __forceinline__ void multiply(TileSums &sums, const beamform_arguments &arguments,
                                         const Tile &tile) {
  Loader<THREADS> loader(arguments, tile);
#pragma unroll
  for (int stage = 0; stage < loader.AHEAD; stage++) loader.start<1>(stage, stage_buffer(stage), 0);
  loader.finish(stage_buffer(0));
#if GENERATION
  /* A step's loads come a step early, so the wait for a stage has products under way beside it. */
  Step steps[2];
  steps[0].load(stage_buffer(0), tile, 0);
#endif
#pragma unroll(TILE_STAGES > 2 || !GENERATION ? 1 : 2)
  for (int stage = 0; stage < TILE_STAGES; stage++) {
    int coming = stage + loader.AHEAD;
    bool is_last = stage + 1 == TILE_STAGES;
#if GENERATION
#pragma unroll
    for (int step = 0; step < STAGE_STEPS; step++) {
      if (step >= LAST_STEPS && is_last) break;
      bool ends = step + 1 == STAGE_STEPS;
      if (!ends) loader.start<STAGE_STEPS - 1>(coming, stage_buffer(coming), step);
      if (ends && (TILE_STAGES > 2 || !is_last)) loader.finish(stage_buffer(stage + !is_last));
      steps[step % 2 ^ 1].load(stage_buffer(stage + (ends && !is_last)), tile,
                               (step + 1) % STAGE_STEPS);
      steps[step % 2].multiply(sums);
    }
#else
    loader.start<1>(coming, stage_buffer(coming), 0);
#pragma unroll 1
    for (int step = 0; step < (is_last ? LAST_STEPS : STAGE_STEPS); step++)
      multiply_step(sums, stage_buffer(stage), tile, step);
    if (!is_last) loader.finish(stage_buffer(stage + 1));
#endif
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    beamform(const __grid_constant__ beamform_arguments arguments) {
  extern __shared__ uint4 stages[];
  Tile tile(blockIdx.x, arguments);
  if (!tile.is_wanted(arguments)) return;
  TileSums sums;
  multiply(sums, arguments, tile);
  if (EXCHANGE_BYTES) __syncthreads(); /* the exchange takes the stages' place */
  sums.complete(arguments.weight_terms, tile);
  store_tile(sums, arguments, tile, (float *)stages);
}
