/* The first passes on CUDA: from the caller's samples to rows of IQ in fp16, which lie as
 * [group of frames][wave][element][position][FRAMES]. */
#pragma once
#include "delay_sum/cuda/launch_abi.h"
#include "delay_sum/delay_sum_abi.h"
#include "kernels/half.cuh"
#include "kernels/load_sample.cuh"

constexpr int THREAD_FRAMES = FRAMES / 8, TRACES = WAVES * ELEMENTS;
constexpr long long FRAME_VALUES = (long long)TRACES * SAMPLES * SAMPLE_PARTS;
constexpr unsigned INFINITE_BITS = 0x7f800000;

/* Where a frame lies among those of a position. The four elements that a warp reads at once get
 * different banks of the L1 cache. */
__device__ __forceinline__ int place_of_frame(int frame, int element) {
  return FRAMES >= 32 ? frame ^ element % 4 * 8 : frame;
}

/* The power of two that keeps a frame's IQ below 2^15, or its inverse. */
__device__ __forceinline__ float frame_scale(const delay_sum_call &call, int frame, bool inverse) {
  int exponent = __float_as_int(__uint_as_float(call.peaks[frame]) * FILTER_GAIN) >> 23;
  exponent = min(max(exponent, 15), 254);
  return __int_as_float((inverse ? exponent - 14 : 268 - exponent) << 23);
}

__device__ __forceinline__ float value_at(const delay_sum_call &call, long long index) {
  return load_value<SAMPLE_BITS, SAMPLE_CODING, false>(call.samples, index);
}

extern "C" __global__ void find_peaks(const delay_sum_call call) {
  constexpr unsigned BLOCKS = (FRAME_VALUES + PEAK_VALUES - 1) / PEAK_VALUES;
  int frame = blockIdx.x / BLOCKS;
  long long first = (long long)(blockIdx.x % BLOCKS) * PEAK_VALUES + threadIdx.x;
  unsigned peak = 0, not_finite = 0;
#pragma unroll 16
  for (int i = 0; i < PEAK_VALUES; i += ROW_THREADS) {
    float value = first + i < FRAME_VALUES ? value_at(call, frame * FRAME_VALUES + first + i) : 0;
    unsigned bits = __float_as_uint(fabsf(value));
    not_finite += bits >= INFINITE_BITS;
    peak = max(peak, bits >= INFINITE_BITS ? 0 : bits);
  }
  for (int lanes = 16; lanes; lanes /= 2) peak = max(peak, __shfl_xor_sync(~0u, peak, lanes));
  __shared__ unsigned warp_peaks[ROW_THREADS / 32];
  warp_peaks[threadIdx.x / 32] = peak;
  __syncthreads();
  if (not_finite) atomicAdd(call.not_finite, (unsigned long long)not_finite);
  if (threadIdx.x) return;
  for (unsigned each : warp_peaks) peak = max(peak, each);
  atomicMax(&call.peaks[frame], peak);
}

__device__ __forceinline__ float finite_value_at(const delay_sum_call &call, long long index) {
  float value = value_at(call, index);
  return SAMPLE_CODING < CODING_E4M3 || isfinite(value) ? value : 0;
}

/* A block makes ROW_PIECE positions of one trace, for one group of frames. */
extern "C" __global__ void make_rows(const delay_sum_call call) {
  constexpr unsigned PIECES = (OUTPUTS + ROW_PIECE - 1) / ROW_PIECE;
  __shared__ unsigned words[ROW_PIECE][FRAMES + 1];
  int trace = blockIdx.x / PIECES, first = blockIdx.x % PIECES * ROW_PIECE;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, output = min(first + lane, OUTPUTS - 1);
  int frames[THREAD_FRAMES];
  float2 sums[THREAD_FRAMES] = {};
#pragma unroll
  for (int i = 0; i < THREAD_FRAMES; i++)
    frames[i] = min(int(blockIdx.y) * FRAMES + 8 * i + warp, call.frames - 1);
  const float2 *taps = (const float2 *)call.filter + output % UP * (2 * REACH + 1) + REACH;
#pragma unroll 4
  for (int j = -REACH; j <= REACH; j++) {
    float2 tap = __ldg(taps + j);
    long long index = (long long)trace * SAMPLES + min(max(output * DOWN / UP + j, 0), SAMPLES - 1);
#pragma unroll
    for (int i = 0; i < THREAD_FRAMES; i++) {
      long long at = frames[i] * FRAME_VALUES + SAMPLE_PARTS * index;
      float real = finite_value_at(call, at);
      sums[i].x += tap.x * real, sums[i].y += tap.y * real;
      if (SAMPLE_PARTS == 1) continue;
      float imag = finite_value_at(call, at + 1);
      sums[i].x -= tap.y * imag, sums[i].y += tap.x * imag;
    }
  }
  float2 turn = __ldg((const float2 *)call.rotations + output);
#pragma unroll
  for (int i = 0; i < THREAD_FRAMES; i++) {
    float scale = frame_scale(call, frames[i], false), x = scale * sums[i].x, y = scale * sums[i].y;
    words[lane][8 * i + warp] = pack_halves({x * turn.x - y * turn.y, x * turn.y + y * turn.x});
  }
  __syncthreads();
  unsigned *row =
      (unsigned *)call.rows +
      (((long long)blockIdx.y * TRACES + trace) * ROW_LENGTH + TAPS - 1 + first) * FRAMES;
#pragma unroll
  for (int i = threadIdx.x; i < ROW_PIECE * FRAMES; i += ROW_THREADS)
    if (first + i / FRAMES < OUTPUTS)
      row[i] = words[i / FRAMES][place_of_frame(i % FRAMES, trace % ELEMENTS)];
}
