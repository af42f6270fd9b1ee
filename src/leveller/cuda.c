/* The leveller on CUDA. */
#include "device/cuda.h"

#include "core/error.h"
#include "core/integers.h"
#include "leveller/problem.h"

#include <stdlib.h>

enum { WARPS = 8 };

typedef struct {
  cuda_module *module;
  cuda_kernel kernel;
} cuda_leveller;

static ryle_status create(leveller_plan *plan) {
  const leveller_problem *problem = &plan->problem;
  cuda_leveller *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  kernel_constants constants = {0};
  define_buffer(&constants, "SAMPLE", &problem->samples);
  define_integer(&constants, "WARPS", WARPS);
  define_integer(&constants, "POLS", problem->samples.shape.polarizations);
  define_integer(&constants, "INPUTS", problem->inputs);
  define_integer(&constants, "CHANNELS", problem->channels);
  define_integer(&constants, "TIMES", problem->samples.shape.times);
  define_integer(&constants, "BLOCK_TIMES", problem->block_times);
  define_integer(&constants, "FLAG_TIMES", problem->flag_times);
  define_integer(&constants, "FLAG_CHANNELS", problem->flag_channels);
  define_integer(&constants, "FLAG_BLOCKS", problem->flag_blocks);
  TRY(cuda_module_load(plan->device, "leveller/leveller.cu", &constants, NULL, &state->module));
  return cuda_kernel_find(state->module, "level_blocks", 32 * WARPS, 0, &state->kernel);
}

static void destroy(leveller_plan *plan) {
  cuda_leveller *state = plan->state;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status run(leveller_plan *plan, ryle_stream stream, const leveller_call *call) {
  const cuda_leveller *state = plan->state;
  int64_t blocks = plan->problem.channels * plan->problem.inputs * call->blocks;
  return cuda_launch(&state->kernel, stream, (cuda_grid){.x = divide_up(blocks, WARPS)}, call);
}

const leveller_variant leveller_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .run = run,
};
