/* A block makes one chunk of the matrix. It first finds the phases of the chunk's traces, so that
 * double precision is used once for a trace, and not for each frequency. */
#include "echo_model/echo_model_abi.h"
#include "kernels/half.cuh"

constexpr int MOST_TRACES = (CHUNK_ENTRIES + FREQUENCIES - 2) / FREQUENCIES + 1;

struct Chunk {
  unsigned phases[MOST_TRACES], steps[MOST_TRACES];
  bool heard[MOST_TRACES];
};

extern "C" __global__ void make_rows(const echo_call call) {
  __shared__ Chunk chunk;
  long long first = (long long)blockIdx.x * CHUNK_ENTRIES;
  int entries = int(min(call.entries - first, (long long)CHUNK_ENTRIES));
  int skipped = int(first % FREQUENCIES);
  for (int i = threadIdx.x; i <= (skipped + entries - 1) / FREQUENCIES; i += MODEL_THREADS) {
    long long trace = call.first_trace + first / FREQUENCIES + i;
    trace_phases found = phases_of(&call, int(trace / TRACES), int(trace % TRACES));
    chunk.phases[i] = found.phase;
    chunk.steps[i] = found.step;
    chunk.heard[i] = found.heard;
  }
  __syncthreads();

  unsigned *words = (unsigned *)call.matrix, signs = 0;
#pragma unroll
  for (int j = 0; j < WORD_SIGNS; j++) {
    int i = MAKES_SIGNS ? threadIdx.x * WORD_SIGNS + j : j * MODEL_THREADS + threadIdx.x;
    if (i >= entries) break;
    unsigned trace = unsigned(skipped + i) / FREQUENCIES;
    unsigned phase = chunk.phases[trace] + unsigned(skipped + i) % FREQUENCIES * chunk.steps[trace];
    if (MAKES_SIGNS) {
      long long entry = call.first_trace * FREQUENCIES + first + i;
      signs |= (chunk.heard[trace] ? phase_signs(phase) : noise_signs(entry)) << 2 * j;
    } else {
      float angle = int(phase) * (6.28318531f * 0x1p-32f);
      words[first + i] = chunk.heard[trace] ? pack_halves({__cosf(angle), __sinf(angle)}) : 0;
    }
  }
  if (MAKES_SIGNS && threadIdx.x * WORD_SIGNS < entries)
    words[first / WORD_SIGNS + threadIdx.x] = signs;
}
