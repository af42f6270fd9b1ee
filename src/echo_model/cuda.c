/* The echo model on CUDA. */
#include "device/cuda.h"

#include "core/error.h"
#include "core/integers.h"
#include "echo_model/problem.h"

#include <stdlib.h>

typedef struct {
  cuda_module *module;
  cuda_kernel kernel;
} cuda_model;

static ryle_status create(echo_plan *plan) {
  cuda_model *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  kernel_constants constants = {0};
  define_integer(&constants, "FREQUENCIES", plan->problem.frequencies);
  define_integer(&constants, "TRACES", plan->problem.wave_count * plan->problem.elements);
  define_integer(&constants, "MAKES_SIGNS", plan->problem.makes_signs);
  TRY(cuda_module_load(plan->device, "echo_model/echo_model.cu", &constants, NULL, &state->module));
  return cuda_kernel_find(state->module, "make_rows", MODEL_THREADS, 0, &state->kernel);
}

static void destroy(echo_plan *plan) {
  cuda_model *state = plan->state;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status run(echo_plan *plan, ryle_stream stream, const echo_call *call) {
  const cuda_model *state = plan->state;
  cuda_grid grid = {.x = divide_up(call->entries, CHUNK_ENTRIES)};
  return cuda_launch(&state->kernel, stream, grid, call);
}

const echo_variant echo_model_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .run = run,
};
