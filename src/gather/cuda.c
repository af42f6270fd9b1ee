/* The gather on CUDA. */
#include "device/cuda.h"

#include "core/error.h"
#include "core/integers.h"
#include "gather/problem.h"

#include <stdlib.h>

enum { MOST_PIECE_BYTES = 9216, THREAD_BYTES = 64 };

/* From the host, few multiprocessors keep many loads under way: several times what PCIe holds in
 * one round trip. The others stay free for kernels that need all of one. */
enum { HOST_BLOCKS = 32, HOST_BLOCK_THREADS = 512 };

typedef struct {
  cuda_module *module;
  cuda_kernel kernel;
  int64_t blocks;
} cuda_gather;

static ryle_status create(gather_plan *plan) {
  const ryle_gather_config *problem = &plan->problem;
  cuda_gather *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  int64_t payload = problem->rows * problem->run_bytes;
  int64_t piece = min64(round_up(payload, 16), MOST_PIECE_BYTES);
  int threads = (int)round_up(divide_up(piece, THREAD_BYTES), 32);
  int groups = problem->from_host ? HOST_BLOCK_THREADS / threads : 1;
  state->blocks =
      divide_up(problem->streams * problem->packets * divide_up(payload, piece), groups);
  if (problem->from_host) state->blocks = min64(state->blocks, HOST_BLOCKS);

  kernel_constants constants = {0};
  define_integer(&constants, "STREAMS", problem->streams);
  define_integer(&constants, "PACKETS", problem->packets);
  define_integer(&constants, "ROWS", problem->rows);
  define_integer(&constants, "RUN_BYTES", problem->run_bytes);
  define_integer(&constants, "PIECE_BYTES", piece);
  define_integer(&constants, "THREADS", threads);
  define_integer(&constants, "GROUPS", groups);
  TRY(cuda_module_load(plan->device, "gather/gather.cu", &constants, NULL, &state->module));
  return cuda_kernel_find(state->module, "gather_payloads", groups * threads, 0, &state->kernel);
}

static void destroy(gather_plan *plan) {
  cuda_gather *state = plan->state;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status run(gather_plan *plan, ryle_stream stream, const gather_call *call) {
  const cuda_gather *state = plan->state;
  return cuda_launch(&state->kernel, stream, (cuda_grid){.x = state->blocks}, call);
}

const gather_variant gather_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .run = run,
};
