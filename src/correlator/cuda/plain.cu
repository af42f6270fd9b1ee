/* The correlator on ordinary CUDA cores, for any card and any sample format. Each thread sums
 * 4 x 4 products of a tile of 64 x 64 inputs. */
#include "correlator/cuda/auxiliary.cuh"
#include "correlator/cuda/samples.cuh"
#include "correlator/cuda/tile.cuh"

constexpr int THREADS = 256;
static_assert(TILE_INPUTS == 64);

using Sum = OperandSum;
#if WHOLE_OPERANDS
using Value = int;
#else
using Value = float;
#endif
struct alignas(16) TwoSamples {
  Value parts[2][2];
};
using Side = TwoSamples[STAGE_TIMES][TILE_INPUTS / 2];

__device__ __forceinline__ void load_side(Side &side, const correlate_arguments &arguments,
                                          int channel, int first_input, int first_time) {
  constexpr int EACH = STAGE_TIMES * TILE_INPUTS / THREADS;
  int local = threadIdx.x % TILE_INPUTS, input = first_input + local;
  Series series(arguments.samples, arguments.flags, channel, input);
#pragma unroll
  for (int n = 0; n < EACH; n++) {
    int step = threadIdx.x / TILE_INPUTS * EACH + n, time = first_time + step;
    bool valid = input < INPUTS && time >= arguments.begin && time < arguments.end &&
                 !series.is_flagged(time);
    float2 sample = valid ? series.sample(time) : float2{0, 0};
    side[step][local / 2].parts[local % 2][0] = Value(sample.x);
    side[step][local / 2].parts[local % 2][1] = Value(sample.y);
  }
}

/* A stage is summed on its own first, which keeps rounding errors from piling up. */
__device__ __forceinline__ void multiply_stage(Sum (&sums)[4][2][4], const Side &rows,
                                               const Side &columns) {
  Sum stage[4][2][4] = {};
#pragma unroll 4
  for (int step = 0; step < STAGE_TIMES; step++) {
    TwoSamples x[2], y[2];
#pragma unroll
    for (int n = 0; n < 2; n++) {
      x[n] = rows[step][threadIdx.x / 16 * 2 + n];
      y[n] = columns[step][threadIdx.x % 16 + 16 * n];
    }
#pragma unroll
    for (int k = 0; k < 16; k++) {
      int i = k / 4, j = k % 4;
      Sum a = x[i / 2].parts[i % 2][0], b = x[i / 2].parts[i % 2][1];
      Sum c = y[j / 2].parts[j % 2][0], d = y[j / 2].parts[j % 2][1];
      Sum *sum = &stage[i][j / 2][j % 2 * 2];
      sum[0] += a * c;
      if (SAMPLE_PARTS == 2) sum[0] += b * d, sum[1] += b * c, sum[1] -= a * d;
    }
  }
#pragma unroll
  for (int k = 0; k < 32; k++) sums[k / 8][k / 4 % 2][k % 4] += stage[k / 8][k / 4 % 2][k % 4];
}

extern "C" __global__ void __launch_bounds__(THREADS)
    correlate(const correlate_arguments arguments) {
  __shared__ Side rows, columns;
  Tile tile(arguments, blockIdx.x);
  if (tile.channel >= arguments.channels) return;
  int row = CONJUGATE_LO ? tile.column : tile.row, column = CONJUGATE_LO ? tile.row : tile.column;
  for (int first = 0; first < arguments.split_stages; first += RUN_STAGES) {
    Sum sums[4][2][4] = {};
    for (int stage = first; stage < first + run_length(arguments, first); stage++) {
      load_side(rows, arguments, tile.channel, row, tile.time(stage));
      load_side(columns, arguments, tile.channel, column, tile.time(stage));
      __syncthreads();
      multiply_stage(sums, rows, columns);
      __syncthreads();
    }
    int thread = threadIdx.x;
    SliceSums to = tile.sums(arguments, first);
#pragma unroll
    for (int i = 0; i < 4; i++)
      to.store(sums[i], [=](int n) {
        return InputPair{row + thread / 16 * 4 + i, column + thread % 16 * 2 + 32 * n};
      });
  }
}
