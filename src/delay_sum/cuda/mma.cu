/* Delay-and-sum on tensor cores. The echoes of a warp's tile of pixels lie within a few positions
 * of each row, so the weights are a small dense matrix. It is made in registers, and all frames of
 * a group share it.
 *
 * One product has 16 frames as rows, 8 pixels as columns, and 2 positions of 4 elements as depth.
 * It gives the real or the imaginary parts. Lane 4 g + q holds the weights of pixel g and element
 * q, so it finds their echo alone. Each element has its own window, and the warp walks all four in
 * steps of two positions until the longest ends. With frames as columns, loads would not fill the
 * registers in the order that mma needs, and the moves would outnumber the products.
 *
 * Rows come straight through the L1 cache, where a block's warps find each other's lines. There is
 * no shared memory and no barrier. */
#include "delay_sum/cuda/echoes.cuh"
#include "kernels/mma.cuh"

constexpr int FRAME_TILES = FRAMES / 16;
constexpr u32 NEXT_STEP = 0x10001, MINUS_ZEROS = 0x80008000;
using Sums = float[PIXEL_TILES][FRAME_TILES][2][4];

static_assert(ROW_LENGTH / 2 < 0x7c00, "steps are compared as the bits of finite fp16 values");

__device__ __forceinline__ u32 times_halves(u32 a, u32 b) { return fma_halves(a, b, MINUS_ZEROS); }

/* 1 in each half that is equal, and otherwise 0. */
__device__ __forceinline__ u32 equal_halves(u32 a, u32 b) {
  u32 result;
  asm("set.eq.f16x2.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

/* An echo's weights. Each word but the phasors has a half for a step's first position, and a half
 * for its second. */
struct Weights {
  u32 steps; /* at which taps[0] applies; taps[1] applies one later */
  u32 taps[TAPS / 2];
  u32 phasors[2]; /* the factors of (I, Q) for the real part, and for the imaginary part */

  __device__ void set(const Echo &echo, int window, float turns) {
    u32 offset = echo.first_tap() - window;
    steps = __byte_perm(offset + 1 >> 1, offset >> 1, 0x5410);
    float weights[MOST_TAPS];
    tap_weights(TAPS, echo.fraction(), weights);
#pragma unroll
    for (int i = 0; i < TAPS / 2; i++) {
      u32 pair = pack_halves({weights[2 * i], weights[2 * i + 1]});
      taps[i] = __funnelshift_l(pair, pair, 16 * offset);
    }
    float2 phasor = echo.phasor(turns);
    phasors[0] = pack_halves({phasor.x, -phasor.y});
    phasors[1] = pack_halves({phasor.y, phasor.x});
  }

  __device__ void fill(u32 step, u32 (&b)[2][2]) const {
    u32 pair = times_halves(equal_halves(steps, step), taps[0]);
    if constexpr (TAPS == 4)
      pair = fma_halves(equal_halves(steps, step - NEXT_STEP), taps[1], pair);
#pragma unroll
    for (int i = 0; i < 4; i++)
      b[i / 2][i % 2] = times_halves(phasors[i / 2], both_halves(pair, i % 2));
  }
};

/* Rows g and 8 + g of a product are frames 2 g and 2 g + 1 of its tile. */
__device__ __forceinline__ void load_frames(u32 (&a)[4], const u32 *const (&rows)[2], int tile) {
  const u32 *row = rows[tile % 2] + tile / 2 * 32;
  uint2 first = __ldg((const uint2 *)row), second = __ldg((const uint2 *)(row + FRAMES));
  a[0] = first.x, a[1] = first.y, a[2] = second.x, a[3] = second.y;
}

/* A window may run past its row's end. What lies there is finite, and has a weight of 0. */
__device__ __forceinline__ void add_echoes(const Echo (&echoes)[PIXEL_TILES], const u32 *row,
                                           float turns, Sums &sums) {
  int window = ROW_LENGTH, end = 0;
#pragma unroll
  for (const Echo &echo : echoes)
    if (echo.weight != 0)
      window = min(window, echo.first_tap()), end = max(end, echo.first_tap() + TAPS);
  if (!__any_sync(~0u, end)) return;
#pragma unroll
  for (int lanes = 4; lanes < 32; lanes *= 2)
    window = min(window, __shfl_xor_sync(~0u, window, lanes));
  row += window * FRAMES;
  int g = threadIdx.x % 32 / 4;
  const u32 *rows[2] = {row + place_of_frame(2 * g, threadIdx.x % 4),
                        row + place_of_frame(16 + 2 * g, threadIdx.x % 4)};
  u32 a[FRAME_TILES][4];
#pragma unroll
  for (int j = 0; j < FRAME_TILES; j++) load_frames(a[j], rows, j);
  Weights weights[PIXEL_TILES];
#pragma unroll
  for (int i = 0; i < PIXEL_TILES; i++) weights[i].set(echoes[i], window, turns);

  bool more = true;
#pragma unroll 1
  for (u32 step = 0; more; step += NEXT_STEP) {
    more = __any_sync(~0u, (window += 2) < end);
    rows[0] += 2 * FRAMES, rows[1] += 2 * FRAMES;
    u32 b[PIXEL_TILES][2][2];
#pragma unroll
    for (int i = 0; i < PIXEL_TILES; i++) weights[i].fill(step, b[i]);
#pragma unroll
    for (int j = 0; j < FRAME_TILES; j++) {
#pragma unroll
      for (int i = 0; i < 2 * PIXEL_TILES; i++)
        mma<ARCHITECTURE, 16>(sums[i / 2][j][i % 2], a[j], b[i / 2][i % 2]);
      if (more) load_frames(a[j], rows, j);
    }
  }
}

__device__ __forceinline__ void store_images(const delay_sum_call &call,
                                             const Pixel (&pixels)[PIXEL_TILES], const Sums &sums) {
  int indices[PIXEL_TILES][2];
#pragma unroll
  for (int i = 0; i < 2 * PIXEL_TILES; i++)
    indices[i / 2][i % 2] =
        __shfl_sync(~0u, pixels[i / 2].index, 8 * (threadIdx.x % 4) + i % 2 * 4);
#pragma unroll
  for (int k = 0; k < 2 * FRAME_TILES; k++) {
    int frame = blockIdx.y * FRAMES + k / 2 * 16 + threadIdx.x % 32 / 4 * 2 + k % 2;
    float scale = frame_scale(call, frame, true);
    float2 *image = (float2 *)call.images + (long long)frame * call.pixels;
#pragma unroll
    for (int i = 0; i < 2 * PIXEL_TILES; i++) {
      const auto &parts = sums[i / 2][k / 2];
      int index = indices[i / 2][i % 2], at = k % 2 * 2 + i % 2;
      if (frame < call.frames && index >= 0)
        image[index] = {scale * parts[0][at], scale * parts[1][at]};
    }
  }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS, 16 / WARPS)
    sum_echoes(const delay_sum_call call) {
  int g = threadIdx.x % 32 / 4, q = threadIdx.x % 4;
  Pixel pixels[PIXEL_TILES];
#pragma unroll
  for (int i = 0; i < PIXEL_TILES; i++) pixels[i] = pixel_of(call, 8 * i + g);
  if (!__any_sync(~0u, pixels[0].index >= 0)) return;
  Sums sums = {};
#pragma unroll 1
  for (int wave = 0; wave < WAVES; wave++) {
    wave_arrival arrivals[PIXEL_TILES];
    bool reached = false;
#pragma unroll
    for (int i = 0; i < PIXEL_TILES; i++) {
      arrivals[i] = wave_at<4>(call, wave, pixels[i]);
      reached |= arrivals[i].weight != 0;
    }
    if (HAS_FOCI && !__any_sync(~0u, reached)) continue;
    long long trace = (long long)blockIdx.y * TRACES + wave * ELEMENTS + q;
    const u32 *row = (const u32 *)call.rows + trace * ROW_LENGTH * FRAMES;
    Element element = element_at(call, q);
#pragma unroll 1
    for (int first = 0; first < ELEMENTS; first += ELEMENTS_AT_ONCE) {
      Echo echoes[PIXEL_TILES];
#pragma unroll
      for (int i = 0; i < PIXEL_TILES; i++)
        echoes[i] = echo_of(call, pixels[i], arrivals[i], element);
      if (first + ELEMENTS_AT_ONCE < ELEMENTS)
        element = element_at(call, first + ELEMENTS_AT_ONCE + q);
      add_echoes(echoes, row, call.turns, sums);
      row += ELEMENTS_AT_ONCE * ROW_LENGTH * FRAMES;
    }
  }
  store_images(call, pixels, sums);
}
