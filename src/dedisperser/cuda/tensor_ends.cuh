/* The two ends of the fp16 transforms: samples into shared memory, and outputs from it. */
#pragma once
#include "dedisperser/cuda/segment.cuh"
#include "dedisperser/cuda/tensor_stages.cuh"

/* A chunk's series, which is item * POLS + pol. */
struct chunk_series {
  const tensor_chunk &chunk;
  unsigned index;
  int channel, receiver, pol;
  long long segment;

  __device__ chunk_series(const tensor_chunk &chunk, unsigned index)
      : chunk(chunk), index(index), pol(index % POLS) {
    unsigned item = unsigned(chunk.first_item) + index / POLS,
             input = item / unsigned(chunk.span.segments);
    segment = item - input * unsigned(chunk.span.segments);
    channel = input / RECEIVERS, receiver = input % RECEIVERS;
  }

  __device__ segment_reader reader() const { return {chunk.span, channel, receiver, pol, segment}; }

  /* The power of two that takes the largest possible norm to just within fp16. */
  __device__ int exponent(int pol_after = 0) const {
    int peak =
        MEASURES_PEAKS ? max(int(chunk.peaks[index + pol_after] >> 23) - 127, -100) : PEAK_EXPONENT;
    return max(14 - (bits_of(0, STAGES) + 1) / 2 - peak, -126);
  }
};

__device__ __forceinline__ float power_of_two(int exponent) {
  return __int_as_float((exponent + 127) << 23);
}

template <class Piece>
__device__ __forceinline__ void load_samples(const Piece &piece, const chunk_series &series) {
  /* Searching a long segment's flags in every thread block would cost more than it saves. */
  constexpr bool FEW_FLAGS = LENGTH / FLAG_TIMES <= Piece::THREADS * THREAD_POINTS / 16;
  segment_reader reader = series.reader();
  float scale = power_of_two(series.exponent());
  u32 *own = piece.data + Piece::address(piece.thread);
  int first = piece.origin + Piece::position(piece.thread);
  if ((FEW_FLAGS || !reader.series.flags()) && reader.is_direct()) {
    constexpr int BATCH = CONTIGUOUS_CI8 ? THREAD_POINTS : 8;
#pragma unroll 1
    for (int done = 0; done < THREAD_POINTS; done += BATCH) {
      u32 words[BATCH];
#pragma unroll
      for (int n = 0; n < BATCH; n++) {
        int time =
            first + Piece::position(done * Piece::THREADS) + Piece::position(n * Piece::THREADS);
        if (CONTIGUOUS_CI8) {
          u32 exact = bytes_as_halves<0, 1, LOWER_SIDEBAND>(
              __ldg((const unsigned short *)reader.bytes() + time));
          words[n] = fma_halves(exact, pack_halves({scale, scale}), 0);
        } else {
          float2 x = reader.direct_sample(time);
          words[n] = pack_halves({scale * x.x, scale * x.y});
        }
      }
#pragma unroll
      for (int n = 0; n < BATCH; n++)
        (own + Piece::address(done * Piece::THREADS))[Piece::address(n * Piece::THREADS)] =
            words[n];
    }
  } else {
#pragma unroll 2
    for (int n = 0; n < THREAD_POINTS; n++) {
      float2 x = reader.sample(first + Piece::position(n * Piece::THREADS));
      own[Piece::address(n * Piece::THREADS)] = pack_halves({scale * x.x, scale * x.y});
    }
  }
  __syncthreads();
}

__device__ __forceinline__ void unpack_quad(uint4 quad, float scale, float2 (&x)[4]) {
  u32 words[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
  for (int i = 0; i < 4; i++)
    x[i] = {scale * unpack_halves(words[i]).x, scale * unpack_halves(words[i]).y};
}

#if VOLTAGES
template <class Piece>
__device__ __forceinline__ void store_outputs(const Piece &piece, const chunk_series &series) {
  float2 *output = segment_output(series.chunk.span, series.chunk.dm, series.receiver, series.pol,
                                  series.channel, series.segment);
  float scale = power_of_two(-series.exponent());
#pragma unroll 8
  for (unsigned point = piece.thread; point < 1 << Piece::BITS; point += Piece::THREADS) {
    unsigned time = piece.origin + Piece::position(point) - LEAD;
    float2 x = unpack_halves(piece.data[Piece::address(point)]);
    if (time < VALID) __stcs(output + time, {scale * x.x, scale * x.y});
  }
}
#else
/* The thread block has both polarisations, END_WORDS apart, and their threads share the work. Each
 * sum has SUMMED times: a power of two that divides the integration and a run of adjacent times. */
template <class Piece>
__device__ __forceinline__ void store_outputs(const Piece &piece, const chunk_series &series) {
  constexpr int OWN_TIMES = SUMMED < 4 ? SUMMED : 4, LANES = SUMMED / OWN_TIMES,
                SUMS = VALID / SUMMED;
  const tensor_chunk &chunk = series.chunk;
  float scales[POLS], *outputs[PRODUCTS];
#pragma unroll
  for (int pol = 0; pol < POLS; pol++)
    scales[pol] = power_of_two(-series.exponent(pol - series.pol));
#pragma unroll
  for (int p = 0; p < PRODUCTS; p++)
    outputs[p] = SUMMED < INTEGRATION
                     ? chunk.parts + (series.index / POLS * (long long)PRODUCTS + p) * SUMS
                     : segment_output(chunk.span, chunk.dm, series.receiver, p, series.channel,
                                      series.segment);
#pragma unroll
  for (int i = 0; i < Piece::QUADS / POLS; i++) {
    int n = i + series.pol * (Piece::QUADS / POLS);
    float2 x[2][4] = {};
#pragma unroll
    for (int pol = 0; pol < POLS; pol++)
      unpack_quad(piece.quad(n, (pol - series.pol) * END_WORDS), scales[pol], x[pol]);
#pragma unroll
    for (int first = 0; first < 4; first += OWN_TIMES) {
      float xx = 0, yy = 0, real = 0, imag = 0;
#pragma unroll
      for (int t = first; t < first + OWN_TIMES; t++) {
        float2 a = x[0][t], b = x[1][t];
        xx = fmaf(a.x, a.x, fmaf(a.y, a.y, xx));
        if (POLS == 1) continue;
        yy = fmaf(b.x, b.x, fmaf(b.y, b.y, yy));
        real = fmaf(a.x, b.x, fmaf(a.y, b.y, real));
        imag = fmaf(a.x, b.y, fmaf(-a.y, b.x, imag));
      }
      unsigned time = piece.quad_position(n) + first - LEAD;
#pragma unroll
      for (int p = 0; p < PRODUCTS; p++) {
        float sum = detected_product(DETECTION, p, xx, yy, real, imag);
#pragma unroll
        for (int apart = 1; apart < LANES; apart *= 2) sum += __shfl_xor_sync(~0u, sum, apart);
        if (time < VALID && piece.thread % LANES == 0) outputs[p][time / SUMMED] = sum;
      }
    }
  }
}
#endif
