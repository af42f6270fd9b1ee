/* The CUDA variant. Its kernels serve all sizes. */
#include "device/cuda.h"

#include "cleaner/problem.h"
#include "core/error.h"
#include "core/integers.h"

#include <stdlib.h>

/* A thread has one time. Small blocks spread the few thousand of a window over the whole GPU. */
enum { ADD_THREADS = 64 };

typedef struct {
  cuda_module *module;
  cuda_kernel gather, measure, judge, add, screen, write;
} cuda_state;

static ryle_status create(ryle_device *device, void **made) {
  cuda_state *state = *made = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  kernel_constants constants = {0};
  TRY(cuda_module_load(device, "cleaner/cleaner.cu", &constants, NULL, &state->module));
  TRY(cuda_kernel_find(state->module, "cleaner_gather", CLEANER_THREADS, 0, &state->gather));
  TRY(cuda_kernel_find(state->module, "cleaner_measure", CLEANER_THREADS, 0, &state->measure));
  TRY(cuda_kernel_find(state->module, "cleaner_judge", CLEANER_THREADS, 0, &state->judge));
  TRY(cuda_kernel_find(state->module, "cleaner_add", ADD_THREADS, 0, &state->add));
  TRY(cuda_kernel_find(state->module, "cleaner_screen", CLEANER_THREADS, 0, &state->screen));
  return cuda_kernel_find(state->module, "cleaner_write", CLEANER_THREADS, 0, &state->write);
}

static void destroy(void *made) {
  cuda_state *state = made;
  if (state) cuda_module_free(state->module);
  free(state);
}

static ryle_status gather(void *made, ryle_stream stream, const gather_args *args) {
  const cuda_state *state = made;
  cuda_grid grid = {divide_up(args->input.times, GATHER_TILE),
                    divide_up(args->window.channels, GATHER_TILE), args->window.beams};
  return cuda_launch(&state->gather, stream, grid, args);
}

static ryle_status clean(void *made, ryle_stream stream, cleaner_window window) {
  const cuda_state *state = made;
  cuda_grid rows = {.x = (int64_t)window.beams * window.channels};
  cuda_grid times = {.x = divide_up(window.times, ADD_THREADS), .y = window.beams};
  for (; window.second_pass < 2; window.second_pass++) {
    TRY(cuda_launch(&state->measure, stream, rows, &window));
    TRY(cuda_launch_threads(&state->judge, stream, rows.x, &window));
    if (window.keep_broadband) break;
    TRY(cuda_launch(&state->add, stream, times, &window));
    TRY(cuda_launch(&state->screen, stream, (cuda_grid){.x = window.beams}, &window));
  }
  return cuda_launch(&state->write, stream, rows, &window);
}

const cleaner_variant cleaner_cuda = {
    .traits = {.name = "cuda", .kind = RYLE_CUDA},
    .create = create,
    .destroy = destroy,
    .gather = gather,
    .clean = clean,
};
