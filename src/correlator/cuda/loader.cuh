/* Brings a tile's stages into shared memory with all the threads of a block. */
#pragma once
#include "correlator/cuda/stage.cuh"
#include "kernels/stage_copies.cuh"

/* A thread takes one chunk of 16 bytes in each pass over each span, which is a piece, or as many
 * small ones as fill a pass. It keeps a pointer for each of the few inputs that it meets, and the
 * times are constant offsets from those. */
template <int THREADS> class Loader {
  static constexpr int PASS_BYTES = 16 * THREADS;
  static constexpr int SPAN_BYTES =
      PASS_BYTES % PIECE_BYTES == 0 && SIDE_BYTES % PASS_BYTES == 0 ? PASS_BYTES : PIECE_BYTES;
  static constexpr int SPANS = SIDE_BYTES / SPAN_BYTES, PASSES = (SPAN_BYTES - 1) / PASS_BYTES + 1;
  static constexpr int LINES = TIME_MAJOR ? SPANS : PASSES, CHUNKS = SIDES * SPANS * PASSES;
  using Copies = StageCopies<CHUNKS, STAGES, (GENERATION >= 80)>;

  Copies copies;
  const unsigned char *lines[SIDES][LINES];
  int times_left[SIDES][LINES]; /* from this thread's first, in the first stage; 0 for no input */

  static __device__ long long time_bytes(long long time) {
    return BLOCKED ? time / BLOCK_TIMES * TIME_STRIDE + time % BLOCK_TIMES * SAMPLE_BYTES
                   : time * TIME_STRIDE;
  }

  static __device__ long long input_bytes(u32 input) {
    if (TIME_MAJOR) return input * SAMPLE_BYTES;
    return input / INPUTS * CHANNEL_STRIDE + input % INPUTS / POLS * RECEIVER_STRIDE +
           input % POLS * POL_STRIDE;
  }

  /* Of thread 0's chunk. */
  static __device__ constexpr Spot first_spot(int span, int pass) {
    return spot_at(span * SPAN_BYTES / PIECE_BYTES, pass * PASS_BYTES);
  }

  static __device__ ChunkPlace place(u32 buffer, int chunk) {
    u32 own = 16 * threadIdx.x, start = chunk % PASSES * PASS_BYTES;
    return {buffer + chunk / PASSES * SPAN_BYTES + start + swizzled<ROW_BYTES>(own),
            start + PASS_BYTES <= SPAN_BYTES || start + own < SPAN_BYTES};
  }

public:
  static constexpr int AHEAD = Copies::AHEAD;

  __device__ Loader(const correlate_arguments &arguments, const Tile &tile) {
    Spot own = spot_at(16 * threadIdx.x / PIECE_BYTES, 16 * threadIdx.x % PIECE_BYTES);
    int end = min(arguments.end, tile.time(arguments.split_stages)),
        first = tile.first_time + own.time;
    const unsigned char *start = arguments.samples + tile.channel * CHANNEL_STRIDE -
                                 tile.shift * SAMPLE_BYTES + time_bytes(u32(first));
#pragma unroll
    for (int side = 0; side < SIDES; side++)
#pragma unroll
      for (int n = 0; n < LINES; n++) {
        u32 local = own.input + (TIME_MAJOR ? first_spot(n, 0) : first_spot(0, n)).input;
        u32 input = (side ? tile.row : tile.column) + local;
        bool exists = input < tile.shift + tile.channels * INPUTS && local < SIDE_INPUTS &&
                      !(side && tile.diagonal());
        lines[side][n] = start + input_bytes(input);
        times_left[side][n] = exists ? end - first : 0;
      }
  }

  /* Starts one of PARTS parts of a stage. They come in order. */
  template <int PARTS> __device__ __forceinline__ void start(int stage, u32 buffer, int part) {
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
      int side = chunk / PASSES / SPANS, span = chunk / PASSES % SPANS, pass = chunk % PASSES;
      int line = TIME_MAJOR ? span : pass, time = first_spot(span, pass).time;
      if (chunk * PARTS / CHUNKS != part) continue;
      copies.start(chunk, place(buffer, chunk), lines[side][line] + time_bytes(time),
                   stage * STAGE_TIMES + time < times_left[side][line]);
    }
    if (part < PARTS - 1) return;
    copies.commit();
#pragma unroll
    for (int i = 0; i < SIDES * LINES; i++) lines[i / LINES][i % LINES] += time_bytes(STAGE_TIMES);
  }

  /* Completes this thread's share of the oldest stage under way, which goes to `buffer`. */
  __device__ __forceinline__ void finish(u32 buffer) {
    copies.finish([=](int chunk) { return place(buffer, chunk); });
  }
};
