/* A warp tests one block. Neighbouring warps take neighbouring inputs, which share cache lines. */
#include "flagger/flagger_abi.h"
#include "kernels/load_sample.cuh"

using sum_type = SUM_TYPE;
constexpr int STEP = 2 / SAMPLE_PARTS; /* real samples are taken in pairs */

__device__ inline sum_type value_at(const flagger_call &call, long long index) {
  return load_value<SAMPLE_BITS, SAMPLE_CODING, SAMPLE_HIGH_FIRST>(call.samples, index);
}

__device__ inline block_verdict flag_block(const flagger_call &call, long long index) {
  int lane = threadIdx.x % 32, input = (int)(index % INPUTS);
  long long channel = index / INPUTS / call.blocks;
  long long first = call.first_time + index / INPUTS % call.blocks * BLOCK_TIMES;
  long long end = first + BLOCK_TIMES < call.end_time ? first + BLOCK_TIMES : call.end_time;
  long long series =
      SAMPLE_RECEIVER(input / POLS) + SAMPLE_POL(input % POLS) + SAMPLE_CHANNEL(channel);
  const unsigned char *lost =
      call.flags ? call.flags + (channel / FLAG_CHANNELS * INPUTS + input) * FLAG_BLOCKS : nullptr;

  int count = 0;
  sum_type power = 0, square = 0;
#pragma unroll 4
  for (long long time = first + lane * STEP; time + STEP <= end; time += 32 * STEP) {
    long long offset = series + SAMPLE_TIME(time), last = time + STEP - 1;
    sum_type real = value_at(call, offset + SAMPLE_REAL),
             imag = value_at(call, STEP == 2 ? series + SAMPLE_TIME(last) : offset + SAMPLE_IMAG);
    bool valid = !lost || !(lost[time / FLAG_TIMES] | lost[last / FLAG_TIMES]);
    sum_type p = valid ? real * real + imag * imag : 0;
    power += p;
    square += p * p;
    count += valid;
  }
  for (int distance = 16; distance; distance /= 2) {
    count += __shfl_xor_sync(~0u, count, distance);
    power += __shfl_xor_sync(~0u, power, distance);
    square += __shfl_xor_sync(~0u, square, distance);
  }
  long long place = (channel * INPUTS + input) * call.blocks + index / INPUTS % call.blocks;
  block_verdict verdict = judge_block(&call, place, count, power, square);
  if (call.findings && lane == 0) call.findings[place] = verdict.finding;

  unsigned char *row = call.output_flags + (channel * INPUTS + input) * OUTPUT_FLAG_BLOCKS;
  for (long long time = first + lane * OUTPUT_FLAG_TIMES; time < end;
       time += 32 * OUTPUT_FLAG_TIMES) {
    long long cell_end = time + OUTPUT_FLAG_TIMES < end ? time + OUTPUT_FLAG_TIMES : end;
    row[time / OUTPUT_FLAG_TIMES] = verdict.failed || (count * STEP < end - first &&
                                                       marks_any(lost, FLAG_TIMES, time, cell_end));
  }
  return verdict;
}

extern "C" __global__ void flag_blocks(const flagger_call call) {
  long long index = (long long)blockIdx.x * WARPS + threadIdx.x / 32;
  block_verdict verdict = {};
  if (index < call.blocks * CHANNELS * INPUTS) verdict = flag_block(call, index);
  int tested = __syncthreads_count(verdict.tested) / 32;
  int failed = __syncthreads_count(verdict.failed) / 32;
  if (threadIdx.x == 0 && tested)
    atomicAdd(&call.counters[BLOCK_TESTED], (unsigned long long)tested);
  if (threadIdx.x == 0 && failed)
    atomicAdd(&call.counters[BLOCK_FAILED], (unsigned long long)failed);
}
