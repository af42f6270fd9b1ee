/* The CUDA variant for channels = 0. */
#include "core/error.h"
#include "core/integers.h"
#include "filter/cuda/module.h"

enum { THREADS = 256, THREAD_TIMES = 16, LEAST_TIME_LANES = 16 };

typedef struct {
  filter_module shared;
  cuda_kernel kernel;
} unfiltered_state;

static const char *declines(const ryle_device *device, const void *problem) {
  return ((const filter_problem *)problem)->bank.passes_through ? NULL : "channels to be 0";
}

/* The threads of a block that share a series. */
static int64_t time_lanes(const filter_problem *problem) {
  int64_t lanes = THREADS;
  while (lanes > LEAST_TIME_LANES && THREADS / lanes < problem->series) lanes /= 2;
  return lanes;
}

static ryle_status create(filter_plan *plan) {
  kernel_constants constants = {0};
  define_integer(&constants, "THREADS", THREADS);
  define_integer(&constants, "TIME_LANES", time_lanes(&plan->problem));
  define_integer(&constants, "BLOCK_TIMES", time_lanes(&plan->problem) * THREAD_TIMES);
  TRY(filter_module_create(plan, sizeof(unfiltered_state), "filter/cuda/unfiltered.cu",
                           &constants));
  unfiltered_state *state = plan->state;
  return cuda_kernel_find(state->shared.module, "filter_unfiltered", THREADS, 0, &state->kernel);
}

static ryle_status run(filter_plan *plan, ryle_stream stream, const filter_span *span) {
  const unfiltered_state *state = plan->state;
  int64_t lanes = time_lanes(&plan->problem);
  cuda_grid grid = {.x = divide_up(plan->problem.series, THREADS / lanes) *
                         divide_up(span->spectra, lanes * THREAD_TIMES)};
  return cuda_launch(&state->kernel, stream, grid, span);
}

const filter_variant filter_cuda_unfiltered = {
    .traits = {.name = "cuda-unfiltered", .kind = RYLE_CUDA, .declines = declines},
    .create = create,
    .destroy = filter_module_destroy,
    .run = run,
    .write_flags = filter_module_write_flags,
    .advance = filter_module_advance,
};
