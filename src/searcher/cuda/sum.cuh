/* Sums rows into series. A block has a tile of trials and times. In each step it copies, for a few
 * sub-bands, the parts of rows that those trials need. Reading them from shared memory is what
 * limits the speed: 2 bytes for each sub-band, trial and time. */
#pragma once
#include "kernels/shared_memory.cuh"
#include "kernels/vector.cuh"
#include "searcher/cuda/kernels_abi.h"

constexpr int SUM_THREADS = 32 * SUM_WARPS, STEPS = SUBBANDS / SUBBANDS_IN_STEP;
constexpr int STAGE_ELEMENTS = STAGE_GRANULES * GRANULE;
constexpr int PIECES = STAGE_ELEMENTS / 2 / SUM_THREADS; /* of 16 bytes, for each thread */
static_assert(STAGE_ELEMENTS % (2 * SUM_THREADS) == 0 && STAGE_ELEMENTS <= 65536);

/* Brings the steps into the stages. It reads each step's sources one step before it needs them. */
struct Copier {
  const int *granules;
  const uint2 *elements;
  uint2 *stages;
  int sources[PIECES];

  __device__ void look_up(int step) {
#pragma unroll
    for (int i = 0; i < PIECES; i++)
      sources[i] =
          step < STEPS ? __ldg(granules + step * STAGE_GRANULES + i * SUM_THREADS / 8) : -1;
  }

  __device__ void start(int step) {
    uint4 *to = (uint4 *)(stages + step % STAGES * STAGE_ELEMENTS) + threadIdx.x;
#pragma unroll
    for (int i = 0; i < PIECES; i++) {
      if (sources[i] < 0) continue;
#if __CUDA_ARCH__ >= 800
      copy_async(shared_address(to + i * SUM_THREADS), elements + sources[i]);
#else
      to[i * SUM_THREADS] = __ldg((const uint4 *)(elements + sources[i]));
#endif
    }
#if __CUDA_ARCH__ >= 800
    commit_copies();
#endif
    look_up(step + 1);
  }

  __device__ void await_oldest() {
#if __CUDA_ARCH__ >= 800
    await_copies<STAGES - 2>();
#endif
    __syncthreads();
  }
};

/* Two sums of 16-bit halves. The low one carries into `whole`, from which `high` is taken. */
struct SumPair {
  unsigned whole = 0, high = 0;
  __device__ void add(unsigned halves) {
    whole += halves;
    high += halves >> 16;
  }
  __device__ unsigned low() const { return whole - (high << 16); }
};

extern "C" __global__ __launch_bounds__(SUM_THREADS, 2) void search_sum(const sum_args args) {
  extern __shared__ __align__(16) uint2 stages[];
  using Places = Vector<uint2, WARP_TRIALS>;
  trial_tile tile = args.tiles[blockIdx.x];
  int lane = threadIdx.x % 32, warp = warp_uniform(threadIdx.x / 32);
  int first_time = blockIdx.y * 32 * SUM_RUNS;
  Copier copier = {args.granules + blockIdx.x * STEPS * STAGE_GRANULES + threadIdx.x / 8,
                   (const uint2 *)args.elements + blockIdx.z * args.beam_elements + first_time +
                       threadIdx.x % 8 * 2,
                   stages};
  const Places *all_places = (const Places *)args.places + blockIdx.x * STEPS * SUM_WARPS + warp;
  SumPair even[WARP_TRIALS][SUM_RUNS], odd[WARP_TRIALS][SUM_RUNS];
  copier.look_up(0);
#pragma unroll
  for (int step = 0; step < STAGES - 1; step++) copier.start(step);
#pragma unroll 1
  for (int step = 0; step < STEPS; step++) {
    Places places = all_places[step * SUM_WARPS];
    copier.await_oldest();
    copier.start(step + STAGES - 1);
    const uint2 *stage = stages + step % STAGES * STAGE_ELEMENTS + lane;
#pragma unroll
    for (int i = 0; i < WARP_TRIALS; i++) {
      if (i * SUM_WARPS + warp >= tile.trials) break;
      const uint2 *a = stage + (places[i].x & 0xffff), *b = stage + (places[i].x >> 16);
      const uint2 *c = stage + (places[i].y & 0xffff), *d = stage + (places[i].y >> 16);
#pragma unroll
      for (int run = 0; run < SUM_RUNS; run++) {
        uint2 p = a[32 * run], q = b[32 * run], r = c[32 * run], s = d[32 * run];
        even[i][run].add(p.x + q.x + r.x + s.x);
        odd[i][run].add(p.y + q.y + r.y + s.y);
      }
    }
  }
  constexpr unsigned BIAS = 128 * SUBBAND_CHANNELS * SUBBANDS;
#pragma unroll
  for (int i = 0; i < WARP_TRIALS; i++) {
    int trial = i * SUM_WARPS + warp;
    int *series = args.series + blockIdx.z * args.beam_pitch +
                  (tile.first_trial + trial) * args.trial_pitch + first_time + lane;
#pragma unroll
    for (int run = 0; run < SUM_RUNS; run++) {
      if (trial >= tile.trials || first_time + 32 * run >= args.quarter) break;
      unsigned sums[] = {even[i][run].low(), odd[i][run].low(), even[i][run].high,
                         odd[i][run].high};
#pragma unroll
      for (int k = 0; k < 4; k++) series[k * args.quarter + 32 * run] = sums[k] - BIAS;
    }
  }
}
