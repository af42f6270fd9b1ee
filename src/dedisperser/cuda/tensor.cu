/* The dedisperser in fp16 on tensor cores.
 *
 * A segment that fits shared memory takes one kernel, from samples to outputs. A longer one is a
 * matrix whose rows fit, and takes three: the first stages down its columns; each row forward,
 * through the chirp and back; and the columns back, to the outputs. */
#include "dedisperser/cuda/carryover.cuh"
#include "dedisperser/cuda/tensor_ends.cuh"

using Row = Piece<COLUMN_STAGES, STAGES, 0>;
#if COLUMN_STAGES
using Ends = Piece<0, COLUMN_STAGES, STRIP_BITS>;
#else
using Ends = Row;
#endif

constexpr int END_PIECES = LENGTH >> Ends::BITS, ROWS = LENGTH >> Row::BITS;
constexpr int BLOCK_POLS = VOLTAGES ? 1 : POLS; /* of the kernel that makes outputs */
static_assert(END_WORDS == Ends::stride(0) << radix_bits(0));

/* 1024 resident threads have 64 registers each. The rows would spill, and take 80. */
#define TRANSFORMING(threads, resident)                                                            \
  extern "C" __global__ void __launch_bounds__(threads,                                            \
                                               (threads) < 64 ? 16 : (resident) / (threads))

extern __shared__ uint4 points[];

__device__ __forceinline__ const u32 *chirps_of(const chunk_series &series) {
  return series.chunk.chirps +
         (series.chunk.dm * (long long)OUTPUT_CHANNELS + series.channel) * LENGTH;
}

TRANSFORMING(BLOCK_POLS *Ends::THREADS, 1024) dedisperser_finish(const tensor_chunk chunk) {
  unsigned pol = threadIdx.x / Ends::THREADS % BLOCK_POLS;
  chunk_series series(chunk, blockIdx.x / END_PIECES * BLOCK_POLS + pol);
  Ends piece{(u32 *)points + pol * END_WORDS, threadIdx.x % Ends::THREADS,
             blockIdx.x % END_PIECES << STRIP_BITS, *(const Matrices *)chunk.matrices};
  if (COLUMN_STAGES) {
    piece.fetch(chunk.voltages + series.index * (long long)LENGTH);
  } else {
    load_samples(piece, series);
    piece.forward(chirps_of(series));
  }
  piece.inverse();
  store_outputs(piece, series);
}

#if COLUMN_STAGES
TRANSFORMING(Ends::THREADS, 1024) dedisperser_begin(const tensor_chunk chunk) {
  chunk_series series(chunk, blockIdx.x / END_PIECES);
  Ends piece{(u32 *)points, threadIdx.x % Ends::THREADS, blockIdx.x % END_PIECES << STRIP_BITS,
             *(const Matrices *)chunk.matrices};
  load_samples(piece, series);
  piece.forward(nullptr);
  __syncthreads();
  piece.put_back(chunk.spectra + series.index * (long long)LENGTH);
}

/* Thread blocks that run together have the same row of several series, and so often one chirp. */
TRANSFORMING(Row::THREADS, 768) dedisperser_rows(const tensor_chunk chunk) {
  chunk_series series(chunk, blockIdx.x);
  Row piece{(u32 *)points, threadIdx.x % Row::THREADS, blockIdx.y % ROWS << Row::BITS,
            *(const Matrices *)chunk.matrices};
  piece.fetch(chunk.spectra + series.index * (long long)LENGTH);
  piece.forward(chirps_of(series) + piece.origin);
  piece.inverse();
  piece.put_back(chunk.voltages + series.index * (long long)LENGTH);
}
#endif

extern "C" __global__ void dedisperser_tabulate(const tensor_chunk chunk) {
  long long index = blockIdx.x * (long long)SIMPLE_THREADS + threadIdx.x, row = index / LENGTH;
  if (index < MATRICES_BYTES / 16) ((uint4 *)chunk.matrices)[index] = matrix_entry(index);
  chunk.chirps[index] =
      pack_halves(chirp_at(chunk.span.chirps, row / OUTPUT_CHANNELS, row % OUTPUT_CHANNELS,
                           signed_bin(tabulated_bin(index % LENGTH), LENGTH)));
}

#if MEASURES_PEAKS
/* The bits of magnitudes order as the magnitudes do. */
extern "C" __global__ void dedisperser_find_peaks(const tensor_chunk chunk) {
  chunk_series series(chunk, blockIdx.x / (LENGTH / PEAK_POINTS));
  segment_reader reader = series.reader();
  float peak = 0;
#pragma unroll
  for (int n = 0; n < PEAK_POINTS; n += SIMPLE_THREADS) {
    float2 x = reader.sample(blockIdx.x % (LENGTH / PEAK_POINTS) * PEAK_POINTS + n + threadIdx.x);
    peak = fmaxf(peak, fmaxf(fabsf(x.x), fabsf(x.y)));
  }
  for (int apart = 16; apart; apart /= 2) peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, apart));
  if (threadIdx.x % 32 == 0 && __float_as_uint(peak) > __ldcg(&chunk.peaks[series.index]))
    atomicMax(&chunk.peaks[series.index], __float_as_uint(peak));
}
#endif

#if SUMMED < INTEGRATION
/* A thread has one output. */
extern "C" __global__ void dedisperser_integrate(const tensor_chunk chunk) {
  constexpr int PARTS = INTEGRATION / SUMMED;
  long long index = blockIdx.x * (long long)SIMPLE_THREADS + threadIdx.x,
            row = index / SEGMENT_OUTPUTS;
  if (row >= chunk.items * PRODUCTS) return;
  double sum = 0;
#pragma unroll 4
  for (int part = 0; part < PARTS; part++) sum += chunk.parts[index * PARTS + part];
  chunk_series series(chunk, row / PRODUCTS * POLS);
  segment_output(chunk.span, chunk.dm, series.receiver, row % PRODUCTS, series.channel,
                 series.segment)[index % SEGMENT_OUTPUTS] = float(sum);
}
#endif
