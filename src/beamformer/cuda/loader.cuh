/* Brings a tile's stages into shared memory with all the threads of a block. */
#pragma once
#include "beamformer/cuda/stage.cuh"
#include "kernels/stage_copies.cuh"

/* A thread takes one chunk of 16 bytes in each pass. Sizes in a stage are powers of two, so a
 * chunk's place in its tensor is the thread's own plus a constant. */
template <int THREADS> class Loader {
  static constexpr int PASS_BYTES = 16 * THREADS, SAMPLE_PASSES = SAMPLE_BYTES / PASS_BYTES;
  static constexpr int PASSES = (STAGE_BYTES - 1) / PASS_BYTES + 1;
  static_assert(PIECE_BYTES % PASS_BYTES == 0);
  using Copies = StageCopies<PASSES, STAGES, (GENERATION >= 80)>;

  Copies copies;
  const Tile &tile;
  const unsigned char *samples, *weights; /* this thread's first chunk of the coming stage */

  static __device__ constexpr int3 in_box(u32 offset) {
    return {int(offset % BOX_BYTES), int(offset / BOX_BYTES % BOX_ROWS),
            int(offset / BOX_BYTES / BOX_ROWS)};
  }

  static __device__ constexpr long long sample_bytes(int x, int y, int z) {
    constexpr long long STRIDES[] = {STORED_STRIDES};
    return x + y * STRIDES[0] + z * STRIDES[1];
  }

  static __device__ constexpr long long weight_bytes(u32 offset) {
    u32 row = offset / STAGE_ROW_BYTES;
    return (row / COLUMNS * (long long)BEAMS + row % COLUMNS) * PACKED_ROW_BYTES +
           offset % STAGE_ROW_BYTES;
  }

  /* The same corner as the tile's, less that of its first piece of its first stage. */
  __device__ long long corner_bytes(int stage, int piece) const {
    int4 at = tile.sample_corner(stage, piece), first = tile.sample_corner(0, 0);
    return sample_bytes(at.x - first.x, at.y - first.y, at.z - first.z);
  }

  static __device__ ChunkPlace place(u32 buffer, int pass) {
    u32 own = 16 * threadIdx.x, start = pass * PASS_BYTES;
    return {buffer + start +
                (pass < SAMPLE_PASSES ? swizzled<BOX_BYTES>(own) : swizzled<STAGE_ROW_BYTES>(own)),
            start + PASS_BYTES <= STAGE_BYTES || start + own < STAGE_BYTES};
  }

  __device__ __forceinline__ void start_samples(int stage, ChunkPlace to, int pass) {
    constexpr int SIZES[] = {STORED_SIZES};
    int piece = pass * PASS_BYTES / PIECE_BYTES;
    int3 own = in_box(16 * threadIdx.x), more = in_box(pass * PASS_BYTES % PIECE_BYTES);
    int4 corner = tile.sample_corner(stage, piece);
    bool inside =
        FILLS_TILES || (corner.x + own.x < SIZES[0] && corner.y + own.y < SIZES[1] - more.y &&
                        corner.z + own.z < SIZES[2] - more.z);
    copies.start(pass, to, samples + corner_bytes(0, piece) + sample_bytes(0, more.y, more.z),
                 inside);
  }

  __device__ __forceinline__ void start_weights(int stage, ChunkPlace to, int pass) {
    u32 more = (pass - SAMPLE_PASSES) * PASS_BYTES, own = 16 * threadIdx.x;
    int beam = tile.beam + own / STAGE_ROW_BYTES % COLUMNS + more / STAGE_ROW_BYTES % COLUMNS;
    bool inside = (BEAMS % COLUMNS == 0 || beam < BEAMS) &&
                  (PACKED_ROW_BYTES % STAGE_ROW_BYTES == 0 ||
                   stage * STAGE_ROW_BYTES + own % STAGE_ROW_BYTES < PACKED_ROW_BYTES);
    copies.start(pass, to, weights + weight_bytes(more), inside);
  }

public:
  static constexpr int AHEAD = Copies::AHEAD;

  __device__ Loader(const beamform_arguments &arguments, const Tile &own_tile) : tile(own_tile) {
    constexpr long long STRIDES[] = {STORED_STRIDES};
    int4 corner = tile.sample_corner(0, 0);
    int3 own = in_box(16 * threadIdx.x);
    samples = arguments.samples + corner.w * STRIDES[2] +
              sample_bytes(corner.x + own.x, corner.y + own.y, corner.z + own.z);
    weights = arguments.weights +
              (tile.channel * (long long)POLS * BEAMS + tile.beam) * PACKED_ROW_BYTES +
              weight_bytes(16 * threadIdx.x);
  }

  /* Starts one of PARTS parts of a stage. They come in order. */
  template <int PARTS> __device__ __forceinline__ void start(int stage, u32 buffer, int part) {
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
      ChunkPlace to = place(buffer, pass);
      if (pass * PARTS / PASSES != part || stage >= TILE_STAGES) continue;
      if (pass < SAMPLE_PASSES)
        start_samples(stage, to, pass);
      else
        start_weights(stage, to, pass);
    }
    if (part < PARTS - 1) return;
    copies.commit();
    samples += corner_bytes(1, 0), weights += STAGE_ROW_BYTES;
  }

  /* Waits for the oldest stage under way, which goes to `buffer`. */
  __device__ __forceinline__ void finish(u32 buffer) {
    copies.finish([=](int pass) { return place(buffer, pass); });
    __syncthreads();
  }
};
