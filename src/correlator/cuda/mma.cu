/* The correlator on warp-wide tensor cores, from Volta to Blackwell. A tile is cut into square
 * patches, and those that it needs are dealt out to eight warps, two at most to each. All warps
 * load the stages to come while they multiply the present one. */
#include "correlator/cuda/auxiliary.cuh"
#include "correlator/cuda/clearing.cuh"
#include "correlator/cuda/loader.cuh"
#if GENERATION == 70
#include "correlator/cuda/volta_patch.cuh"
#else
#include "correlator/cuda/mma_patch.cuh"
#endif

constexpr int WARPS = 8, THREADS = 32 * WARPS, STAGE_BYTES = SIDES * SIDE_BYTES;
constexpr int PATCH_INPUTS = TILE_INPUTS / 4;
constexpr int PATCHES_ACROSS = TILES_ACROSS > 1 ? 4 : (SPANNED_INPUTS - 1) / PATCH_INPUTS + 1;
constexpr int SLOTS = PATCHES_ACROSS > 3 ? 2 : 1;

/* Its first inputs in their sides. For CONJUGATE_LO, its rows are the tile's columns. */
struct Patch {
  int row = -1, column = -1;
  __device__ bool exists() const { return row >= 0; }
};

__device__ __forceinline__ void deal_patches(const Tile &tile, Patch (&patches)[SLOTS]) {
  int turn = warp_uniform(threadIdx.x / 32);
#pragma unroll 1
  for (int i = 0; i < PATCHES_ACROSS * PATCHES_ACROSS; i++) {
    int row = i / PATCHES_ACROSS * PATCH_INPUTS, column = i % PATCHES_ACROSS * PATCH_INPUTS;
    if (!tile.needs(CONJUGATE_LO ? column : row, CONJUGATE_LO ? row : column, PATCH_INPUTS))
      continue;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
      bool own = turn + slot * WARPS == 0;
      patches[slot] = {own ? row : patches[slot].row, own ? column : patches[slot].column};
    }
    turn--;
  }
}

/* A patch whose row is an odd multiple of 16 takes its two fragments in reverse. */
__device__ __forceinline__ void deal_whole_tile(Patch (&patches)[SLOTS]) {
  int warp = warp_uniform(threadIdx.x / 32),
      turned = Operand::OWES ? warp % (2 * FRAGMENTS) * 16 : 0;
#pragma unroll
  for (int slot = 0; slot < SLOTS; slot++)
    patches[slot] = {(2 * (warp / 4) + slot) * PATCH_INPUTS ^ turned, warp % 4 * PATCH_INPUTS};
}

/* A tile's stages as they pass through shared memory. The loads of a coming stage are spread among
 * the products, as all at once they would hold up those of the present one. */
class Stages {
  const Tile &tile;
  Loader<THREADS> loader;
  Clearer<WARPS> clearer;

  static __device__ u32 buffer(u32 stage) {
    extern __shared__ uint4 stages[];
    return shared_address(stages) + stage % STAGES * STAGE_BYTES;
  }

public:
  __device__ Stages(const correlate_arguments &arguments, const Tile &own_tile)
      : tile(own_tile), loader(arguments, tile), clearer(arguments, tile, threadIdx.x) {
#pragma unroll 1
    for (int stage = 0; stage < loader.AHEAD; stage++) loader.start<1>(stage, buffer(stage), 0);
  }

  /* Waits for a stage, and zeroes what must not count. */
  __device__ __forceinline__ void await(int stage) {
    loader.finish(buffer(stage));
    __syncthreads();
    if (!clearer.has_flags() && !clearer.is_ragged(tile.time(stage))) return;
    clearer.clear(buffer(stage), tile.time(stage));
    __syncthreads();
  }

  template <int PARTS> __device__ __forceinline__ void load_beyond(int stage, int part) {
    loader.start<PARTS>(stage + loader.AHEAD, buffer(stage + loader.AHEAD), part);
  }

  /* The sides of a patch's rows and columns. */
  __device__ u32 rows(int stage) const {
    return buffer(stage) + (CONJUGATE_LO || tile.diagonal() ? 0 : SIDE_BYTES);
  }
  __device__ u32 columns(int stage) const {
    return buffer(stage) + (!CONJUGATE_LO || tile.diagonal() ? 0 : SIDE_BYTES);
  }
};

/* One step of COUNT patches that have the same columns. */
template <int COUNT> struct StepSamples {
  PatchSamples columns, rows[COUNT];

  __device__ __forceinline__ void load(const Stages &stages, const Patch *patches, int stage,
                                       int step) {
    columns.load<true>(stages.columns(stage), patches[0].column, step);
#pragma unroll
    for (int n = 0; n < COUNT; n++)
      rows[n].template load<false>(stages.rows(stage), patches[n].row, step);
  }

  /* In a whole tile, four warps have the same rows. Each starts at another of their fragments, and
   * sums only what that one is owed. */
  __device__ __forceinline__ void multiply(PatchSums *sums) const {
    PatchColumns terms(columns);
#pragma unroll
    for (int n = 0; n < COUNT; n++) sums[n].add(rows[n], terms, COUNT == 1 ? FRAGMENTS : !n);
  }
};

/* Where the registers allow, a step's loads come a step early, so that the wait for a stage has
 * products under way beside it. */
__device__ __forceinline__ void sum_whole_tile(PatchSums (&sums)[SLOTS],
                                               const Patch (&patches)[SLOTS], Stages &stages,
                                               int stage, int end) {
  constexpr int LEAD = GENERATION >= 80 && sizeof(PatchSamples) <= 32 && STAGE_STEPS % 2 == 0;
  StepSamples<SLOTS> samples[LEAD + 1];
  auto load = [&](int step) {
    samples[step % (LEAD + 1)].load(stages, patches, stage + step / STAGE_STEPS,
                                    step % STAGE_STEPS);
  };
  if (LEAD) stages.await(stage), load(0);
#pragma unroll 1
  for (; stage < end; stage++)
#pragma unroll
    for (int step = 0; step < STAGE_STEPS; step++) {
      if ((step + LEAD) % STAGE_STEPS == 0 && stage + LEAD < end) stages.await(stage + LEAD);
      load(step + LEAD);
      samples[step % (LEAD + 1)].multiply(sums);
      if (step < STAGE_STEPS - LEAD) stages.load_beyond<STAGE_STEPS - LEAD>(stage, step);
    }
}

__device__ __forceinline__ void sum_patches(PatchSums (&sums)[SLOTS], const Patch (&patches)[SLOTS],
                                            Stages &stages, int stage, int end) {
#pragma unroll 1
  for (; stage < end; stage++) {
    stages.await(stage);
    if (!patches[0].exists()) stages.load_beyond<1>(stage, 0);
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
      if (!patches[slot].exists()) break;
#pragma unroll
      for (int step = 0; step < STAGE_STEPS; step++) {
        StepSamples<1> samples;
        samples.load(stages, &patches[slot], stage, step);
        samples.multiply(&sums[slot]);
        if (!slot) stages.load_beyond<STAGE_STEPS>(stage, step);
      }
    }
  }
}

/* Tells the warps of a whole tile what all their rows are owed. */
__device__ __forceinline__ void share_owed(PatchSums (&sums)[SLOTS],
                                           const Patch (&patches)[SLOTS]) {
#if GENERATION > 70
  __shared__ int2 shares[TILE_INPUTS / 16][32];
  int lane = threadIdx.x % 32;
  shares[patches[0].row / 16][lane] = {sums[0].owed[0][0], sums[0].owed[0][1]};
  __syncthreads();
#pragma unroll
  for (int i = 0; i < SLOTS * FRAGMENTS; i++) {
    int2 two = shares[patches[i / FRAGMENTS].row / 16 ^ i % FRAGMENTS][lane];
    sums[i / FRAGMENTS].owed[i % FRAGMENTS][0] = two.x,
                                 sums[i / FRAGMENTS].owed[i % FRAGMENTS][1] = two.y;
  }
#endif
}

__device__ __forceinline__ void store(PatchSums &sums, const Patch &patch, const Tile &tile,
                                      const SliceSums &to) {
  int row = (CONJUGATE_LO ? tile.column : tile.row) + patch.row,
      column = (CONJUGATE_LO ? tile.row : tile.column) + patch.column;
  if (SIMPLE_STORES && !to.add)
    sums.store<FRAGMENTS>(to.overwriting(), row, column);
  else
    sums.store<1>(to, row, column);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    correlate(const __grid_constant__ correlate_arguments arguments) {
  Tile tile(arguments, blockIdx.x);
  if (!tile.channels) return;
  Stages stages(arguments, tile);
  bool whole = !tile.diagonal() && tile.needs(0, TILE_INPUTS - PATCH_INPUTS, PATCH_INPUTS);
#pragma unroll 1
  for (int first = 0; first < arguments.split_stages; first += RUN_STAGES) {
    Patch patches[SLOTS];
    PatchSums sums[SLOTS];
    int end = first + run_length(arguments, first);
    if (whole) {
      deal_whole_tile(patches);
      sum_whole_tile(sums, patches, stages, first, end);
      if (Operand::OWES) share_owed(sums, patches);
    } else {
      deal_patches(tile, patches);
      sum_patches(sums, patches, stages, first, end);
    }
#pragma unroll 1
    for (int slot = 0; slot < SLOTS; slot++, shift_down<1>(sums), shift_down<1>(patches))
      if (patches[0].exists()) store(sums[0], patches[0], tile, tile.sums(arguments, first));
  }
}
