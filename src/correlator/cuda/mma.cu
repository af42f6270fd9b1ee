/* The correlator on warp-wide tensor cores, from Volta to Blackwell. Eight warps share a tile of
 * 128 x 128 inputs, and all of them load the stages to come while they multiply the present one. */
#include "correlator/cuda/auxiliary.cuh"
#if GENERATION == 70
#include "correlator/cuda/volta_warp.cuh"
#else
#include "correlator/cuda/mma_warp.cuh"
#endif

constexpr int THREADS = 256, STAGE_BYTES = SIDES * SIDE_BYTES;
static_assert(BLOCK_BYTES == 16 * THREADS, "each thread loads one chunk of each block");

/* Before Ampere a load passes through registers: `start` fills them and `finish` empties them. */
struct Loader {
  const correlate_arguments &arguments;
  const Tile &tile;
  u32 held[SIDES][STAGE_BLOCKS][4] = {};

  static __device__ u32 place(u32 buffer, int side, int block) {
    return buffer + side * SIDE_BYTES + block * BLOCK_BYTES + 16 * swizzle(threadIdx.x);
  }

  /* What is not loaded is either cleared later, or feeds only products that are dropped. */
  __device__ __forceinline__ void start(int stage, u32 buffer) {
    const unsigned char *first = arguments.samples + tile.channel * arguments.channel_bytes +
                                 tile.time(stage) / BLOCK_TIMES * arguments.block_bytes +
                                 16 * threadIdx.x;
    int times = stage < arguments.split_stages ? arguments.end - tile.time(stage) : 0;
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
      int input = side ? tile.row : tile.column;
      bool wanted = input + threadIdx.x / 2 < INPUTS && !(side && tile.diagonal());
#pragma unroll
      for (int block = 0; block < STAGE_BLOCKS; block++) {
        const unsigned char *from = first + block * arguments.block_bytes + 32 * input;
        if (!wanted || block * BLOCK_TIMES >= times) continue;
        if constexpr (GENERATION >= 80) {
          copy_async(place(buffer, side, block), from);
        } else {
          uint4 chunk = __ldg((const uint4 *)from);
          u32(&to)[4] = held[side][block];
          to[0] = chunk.x, to[1] = chunk.y, to[2] = chunk.z, to[3] = chunk.w;
        }
      }
    }
    if constexpr (GENERATION >= 80) commit_copies();
  }

  /* Completes the oldest stage under way, which goes to `buffer`. */
  __device__ __forceinline__ void finish(u32 buffer) {
    if constexpr (GENERATION >= 80) {
      await_copies<STAGES - 2>();
    } else {
      static_assert(GENERATION >= 80 || STAGES == 2);
#pragma unroll
      for (int i = 0; i < SIDES * STAGE_BLOCKS; i++)
        store_shared(place(buffer, i / STAGE_BLOCKS, i % STAGE_BLOCKS),
                     held[i / STAGE_BLOCKS][i % STAGE_BLOCKS]);
    }
    __syncthreads();
  }
};

template <int FROM, int TO>
__device__ __forceinline__ void multiply_stage(WarpTile &sums, u32 rows, u32 columns) {
#pragma unroll
  for (int block = 0; block < STAGE_BLOCKS; block++)
    sums.multiply<FROM, TO>(rows + block * BLOCK_BYTES, columns + block * BLOCK_BYTES);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    correlate(const correlate_arguments arguments) {
  extern __shared__ uint4 stages[];
  Tile tile(arguments, blockIdx.x);
  if (tile.channel >= arguments.channels) return;
  auto buffer = [](int stage) { return shared_address(stages) + stage % STAGES * STAGE_BYTES; };

  /* Warps w and w + 4 share tensor cores. Mirroring one's columns evens out the diagonal's work. */
  int warp = warp_uniform(threadIdx.x / 32);
  int row = warp / 4 * 64, column = 32 * (warp < 4 ? warp : 7 - warp);
  bool upper = is_needed(tile.row + row, tile.column + column, 32);
  bool lower = is_needed(tile.row + row + 32, tile.column + column, 32);
  u32 row_offset = (tile.diagonal() ? 0 : SIDE_BYTES) + 32 * row;

  Loader loader{arguments, tile};
#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; stage++) loader.start(stage, buffer(stage));
#pragma unroll 1
  for (int first = 0; first < arguments.split_stages; first += RUN_STAGES) {
    WarpTile sums;
#pragma unroll 1
    for (int stage = first; stage < first + run_length(arguments, first); stage++) {
      loader.finish(buffer(stage));
      loader.start(stage + STAGES - 1, buffer(stage + STAGES - 1));
      if (is_ragged(arguments, tile.time(stage))) {
        clear_outside(arguments, tile.time(stage), buffer(stage), SIDES, threadIdx.x, THREADS);
        __syncthreads();
      }
      u32 rows = buffer(stage) + row_offset, columns = buffer(stage) + 32 * column;
      if (upper && lower)
        multiply_stage<0, 2>(sums, rows, columns);
      else if (upper)
        multiply_stage<0, 1>(sums, rows, columns);
      else if (CONJUGATE_LO && lower)
        multiply_stage<1, 2>(sums, rows, columns);
    }
    if (upper || lower)
      sums.store(tile.sums(arguments, first), tile.row + row, tile.column + column);
  }
}
