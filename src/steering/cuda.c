/* Steering on CUDA. */
#include "device/cuda.h"

#include "core/error.h"
#include "core/integers.h"
#include "steering/problem.h"

#include <stdlib.h>

enum { THREADS = 256, CHANNELS_A_THREAD = 8 };

typedef struct {
  cuda_module *module;
  cuda_kernel keep_factors, make_weights;
} cuda_steering;

static ryle_status create(ryle_device *device, void **made) {
  cuda_steering *state = *made = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  kernel_constants constants = {0};
  define_integer(&constants, "CHANNELS_A_THREAD", CHANNELS_A_THREAD);
  TRY(cuda_module_load(device, "steering/steering.cu", &constants, NULL, &state->module));
  TRY(cuda_kernel_find(state->module, "keep_factors", THREADS, 0, &state->keep_factors));
  return cuda_kernel_find(state->module, "make_weights", THREADS, 0, &state->make_weights);
}

static void destroy(void *made) {
  cuda_steering *state = made;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status run(const void *made, ryle_stream stream, const steering_call *call) {
  const cuda_steering *state = made;
  int64_t factors = call->channels * call->polarizations * call->receivers;
  int64_t threads = divide_up(call->channels, CHANNELS_A_THREAD) * call->beams * call->receivers;
  TRY(cuda_launch_threads(&state->keep_factors, stream, factors, call));
  return cuda_launch_threads(&state->make_weights, stream, threads, call);
}

const steering_variant steering_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .run = run,
};
