/* The beamformer on warp-wide tensor cores or, with GENERATION 0, on none. Each of eight warps
 * takes 16 times of a tile, and all of them load the stages to come while they multiply. */
#include "beamformer/cuda/common.cuh"
#include "kernels/dot_product.cuh"
#include "kernels/mma.cuh"

constexpr int THREADS = 256, SAMPLE_LOADS = SAMPLE_BYTES / 16 / THREADS;
constexpr int LOADS = STAGE_BYTES / 16 / THREADS;

/* Before Ampere a load passes through registers, and one stage of shared memory is enough. */
struct Loader {
  const beamform_arguments &arguments;
  const Tile &tile;
  u32 held[LOADS][4];

  static __device__ u32 place(int load) {
    u32 offset = 16 * (load * THREADS + threadIdx.x);
    return load < SAMPLE_LOADS ? swizzled<SAMPLE_ROW_BYTES>(offset)
                               : swizzled<STAGE_ROW_BYTES>(offset);
  }

  /* Where this thread's 16 bytes come from, or null where they lie outside the buffer. */
  __device__ __forceinline__ const unsigned char *source(int stage, int load) const {
    u32 offset = 16 * (load * THREADS + threadIdx.x);
    if (load >= SAMPLE_LOADS) {
      u32 row = (offset - SAMPLE_BYTES) / STAGE_ROW_BYTES, beam = tile.beam + row % COLUMNS;
      u32 byte = stage * STAGE_ROW_BYTES + offset % STAGE_ROW_BYTES;
      long long weight_row = (tile.channel * (long long)POLS + row / COLUMNS) * BEAMS + beam;
      return beam < BEAMS && byte < PACKED_ROW_BYTES
                 ? arguments.weights + weight_row * PACKED_ROW_BYTES + byte
                 : nullptr;
    }
    constexpr long long SIZES[] = {STORED_SIZES}, STRIDES[] = {STORED_STRIDES};
    u32 row = offset / SAMPLE_ROW_BYTES;
    u32 x = offset % SAMPLE_ROW_BYTES + (BLOCKED ? 0 : stage * SAMPLE_ROW_BYTES);
    u32 y =
        BLOCKED ? stage * STAGE_RECEIVERS + row % STAGE_RECEIVERS : tile.time + row % TILE_TIMES;
    u32 z = BLOCKED ? tile.time / BLOCK_TIMES + row / STAGE_RECEIVERS : row / TILE_TIMES;
    if (x >= SIZES[0] || y >= SIZES[1] || z >= SIZES[2]) return nullptr;
    return arguments.samples + x + y * STRIDES[0] + z * STRIDES[1] +
           tile.stored_channel * STRIDES[2];
  }

  __device__ __forceinline__ void start(int stage, u32 buffer) {
#pragma unroll
    for (int load = 0; load < LOADS && stage < TILE_STAGES; load++) {
      const unsigned char *from = source(stage, load);
      if constexpr (STAGES > 1) {
        copy_async_or_zeros(buffer + place(load), from ? from : arguments.weights, from);
      } else {
        uint4 chunk = from ? __ldg((const uint4 *)from) : uint4{};
        held[load][0] = chunk.x, held[load][1] = chunk.y, held[load][2] = chunk.z,
        held[load][3] = chunk.w;
      }
    }
    if constexpr (STAGES > 1) commit_copies();
  }

  /* Completes the oldest stage under way, which goes to `buffer`. */
  __device__ __forceinline__ void finish(u32 buffer) {
    if constexpr (STAGES > 1) {
      await_copies<(STAGES > 1 ? STAGES - 2 : 0)>();
    } else {
      __syncthreads();
#pragma unroll
      for (int load = 0; load < LOADS; load++) store_shared(buffer + place(load), held[load]);
    }
    __syncthreads();
  }
};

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

__device__ __forceinline__ void multiply_step(TileSums &sums, u32 stage, int pol, int step) {
  u32 lane = threadIdx.x % 32, terms[2][4];
  load_terms(terms, stage, pol, step);
  sums.count_ones(pol, terms);
#pragma unroll
  for (int beam = 0; beam < COLUMNS && beam < BEAMS; beam += 16) {
    u32 words[4];
    load_matrices(words,
                  stage + beam * STAGE_ROW_BYTES +
                      weight_offset(pol, lane / 16 * 8 + lane % 8, 32 * step + lane / 8 % 2 * 16));
#pragma unroll
    for (int i = 0; i < 4; i++)
      product(*(Sum(*)[4]) & sums.values[pol][i % 2][beam / 2 + i / 2 * 4], terms[i % 2],
              {words[i / 2 * 2], words[i / 2 * 2 + 1]});
  }
}
#else
__device__ __forceinline__ Sum add_products(u32 a, u32 b, Sum sum) {
  if (OPERANDS == OPERANDS_BITS) return sum + __popc(a & b);
  if (OPERANDS == OPERANDS_INT8) return dot_bytes(int(a), int(b), int(sum));
  auto floats = [](u32 word) {
    return OPERANDS == OPERANDS_HALF
               ? unpack_halves(word)
               : float2{__uint_as_float(word << 16), __uint_as_float(word & 0xffff0000)};
  };
  return fmaf(floats(a).y, floats(b).y, fmaf(floats(a).x, floats(b).x, sum));
}

__device__ __forceinline__ void multiply_step(TileSums &sums, u32 stage, int pol, int step) {
  u32 lane = threadIdx.x % 32;
#pragma unroll 1
  for (int word = 8 * step; word < 8 * step + 8; word++) {
    u32 terms[2][4] = {};
#pragma unroll
    for (int h = 0; h < 2; h++) {
      u32 samples = operand_word(stage, pol, row_time(lane / 4, h), word);
      terms[0][h] = term_of(samples, 0), terms[1][h] = term_of(samples, 1);
    }
    if (word % 4 == lane % 4) sums.count_ones(pol, terms);
#pragma unroll
    for (int i = 0; i < COLUMNS / 4 && i / 2 * 8 < BEAMS; i++) {
      u32 weights =
          load_shared<4>(stage + weight_offset(pol, i / 2 * 8 + lane % 4 * 2 + i % 2, 4 * word));
#pragma unroll
      for (int k = 0; k < 4; k++) {
        Sum &sum = sums.values[pol][k / 2][i / 2 * 4 + k % 2 * 2 + i % 2];
        sum = add_products(terms[k / 2][k % 2], weights, sum);
      }
    }
  }
}
#endif

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    beamform(const beamform_arguments arguments) {
  extern __shared__ uint4 stages[];
  Tile tile(blockIdx.x, arguments);
  if (!tile.is_wanted(arguments)) return;
  auto buffer = [](int stage) { return shared_address(stages) + stage % STAGES * STAGE_BYTES; };
  constexpr int AHEAD = STAGES > 1 ? STAGES - 1 : 1;
  Loader loader{arguments, tile};
  TileSums sums;
#pragma unroll 1
  for (int stage = -AHEAD; stage < TILE_STAGES; stage++) {
    if (stage >= 0) loader.finish(buffer(stage));
    loader.start(stage + AHEAD, buffer(stage + AHEAD));
    if (stage < 0) continue;
#pragma unroll(GENERATION ? STAGE_STEPS : 1)
    for (int step = 0; step < STAGE_STEPS; step++)
#pragma unroll
      for (int pol = 0; pol < POLS; pol++)
        if (step < LAST_STEPS || stage + 1 < TILE_STAGES)
          multiply_step(sums, buffer(stage), pol, step);
  }
  if (DETECTS || GATHERS_ROWS) __syncthreads(); /* the exchange takes the stages' place */
  sums.complete(arguments.weight_terms, tile);
  store_tile(sums, arguments, tile, (float *)stages);
}
