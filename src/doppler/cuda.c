/* The Doppler block on CUDA. */
#include "device/cuda.h"

#include "core/error.h"
#include "doppler/problem.h"

#include <stdlib.h>

typedef struct {
  cuda_module *module;
  cuda_kernel remove_components, take_magnitudes, sum_lags, smooth;
} cuda_state;

static ryle_status create(doppler_plan *plan) {
  cuda_state *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  kernel_constants none = {0};
  TRY(cuda_module_load(plan->device, "doppler/doppler.cu", &none, NULL, &state->module));
  cuda_module *module = state->module;
  TRY(cuda_kernel_find(module, "remove_components", DOPPLER_THREADS, 0, &state->remove_components));
  TRY(cuda_kernel_find(module, "take_magnitudes", DOPPLER_THREADS, 0, &state->take_magnitudes));
  TRY(cuda_kernel_find(module, "sum_lags", DOPPLER_THREADS, 0, &state->sum_lags));
  return cuda_kernel_find(module, "smooth", DOPPLER_THREADS, 0, &state->smooth);
}

static void destroy(doppler_plan *plan) {
  cuda_state *state = plan->state;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status remove_components(doppler_plan *plan, ryle_stream stream,
                                     const doppler_call *call) {
  const cuda_state *state = plan->state;
  return cuda_launch_threads(&state->remove_components, stream, call->pixels, call);
}

static ryle_status make_map(doppler_plan *plan, ryle_stream stream, doppler_call call,
                            ryle_ultrasound_mode mode) {
  const cuda_state *state = plan->state;
  if (mode == RYLE_BMODE)
    return cuda_launch_threads(&state->take_magnitudes, stream, (int64_t)call.frames * call.pixels,
                               &call);
  TRY(cuda_launch_threads(&state->sum_lags, stream, call.pixels, &call));
  for (call.axis = 0; mode == RYLE_DOPPLER_VELOCITY && call.axis < 3; call.axis++)
    TRY(cuda_launch_threads(&state->smooth, stream, call.pixels, &call));
  return RYLE_OK;
}

const doppler_variant doppler_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .remove = remove_components,
    .map = make_map,
};
