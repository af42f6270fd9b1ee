#include "correlator/opencl/tiles.h"

#include "core/error.h"
#include "core/integers.h"
#include "device/opencl.h"

#include <stdlib.h>

enum {
  SPAN_MULTIPLE = 256,  /* of times; every kernel's steps and rounds divide it */
  SHORTEST_SPAN = 2048, /* below this, adding up the spans costs more than they gain */
  FLOAT_SPAN = 16384,   /* keeps the rounding of a float sum under 4e-5 of the power */
  GROUPS_PER_UNIT = 8,  /* work-groups that keep a compute unit busy */
};

typedef struct {
  const tile_kernel *kernel;
  int64_t tiles, pairs; /* in one channel */
  int64_t span_times, spans;
  opencl_program program;
  opencl_kernel repack, correlate, add_spans, count;
  void *packed, *partials;
} tiles_state;

const char *tiles_lack(const ryle_device *device, const tile_kernel *kernel) {
  return opencl_limits_of(device).group_items < kernel->items ? "larger work-groups" : NULL;
}

const char *tiles_decline(const ryle_device *device, const correlator_problem *problem) {
  bool possible = problem->sum_type != RYLE_CF64 || opencl_limits_of(device).has_double;
  return possible ? NULL : "a device with double precision for cf64 sums; cf32 needs none";
}

/* One product of integers beyond 8 bits can fill most of 32 bits. */
static bool needs_long(const sample_format *format) { return format->integer && format->bits > 8; }

static int64_t longest_span(const correlator_problem *problem) {
  const sample_format *format = &problem->samples.format;
  if (!format->integer) return FLOAT_SPAN;
  int64_t largest = (int64_t)format->largest;
  int64_t times = needs_long(format) ? INT32_MAX : INT32_MAX / (2 * largest * largest);
  return times / SPAN_MULTIPLE * SPAN_MULTIPLE;
}

static void cut_work(const correlator_plan *plan, tiles_state *state) {
  const correlator_problem *problem = &plan->problem;
  int64_t side = divide_up(problem->inputs, state->kernel->tile);
  state->tiles = side * (side + 1) / 2;
  state->pairs = problem->inputs * (problem->inputs + 1) / 2;
  int64_t to_fill_device =
      min64(GROUPS_PER_UNIT * plan->device->compute_units / (problem->channels * state->tiles),
            problem->times / SHORTEST_SPAN);
  int64_t spans = max64(to_fill_device, divide_up(problem->times, longest_span(problem)));
  state->span_times = round_up(divide_up(problem->times, spans), SPAN_MULTIPLE);
  state->spans = divide_up(problem->times, state->span_times);
}

static ryle_status build(const correlator_plan *plan, tiles_state *state) {
  const correlator_problem *problem = &plan->problem;
  const sample_format *format = &problem->samples.format;
  const tile_kernel *kernel = state->kernel;
  kernel_constants constants = {0};
  define_buffer(&constants, "SAMPLE", &problem->samples);
  define_integer(&constants, "SAMPLE_INTEGER", format->integer);
  define_text(&constants, "PARTIAL", "%s",
              needs_long(format) ? "long"
              : format->integer  ? "int"
                                 : "float");
  define_integer(&constants, "SUM_BITS", ryle_type_bits(problem->sum_type));
  define_integer(&constants, "SUM_INTEGER",
                 problem->sum_type == RYLE_CI32 || problem->sum_type == RYLE_CI64);
  define_integer(&constants, "INPUTS", problem->inputs);
  define_integer(&constants, "POLS", problem->polarizations);
  define_integer(&constants, "CHANNELS", problem->channels);
  define_integer(&constants, "PRODUCTS", problem->products);
  define_integer(&constants, "CONJUGATION", problem->conjugation);
  define_integer(&constants, "VISIBILITIES", problem->visibilities);
  define_integer(&constants, "FLAG_TIMES", problem->flag_times);
  define_integer(&constants, "FLAG_CHANNELS", problem->flag_channels);
  define_integer(&constants, "FLAG_BLOCKS", problem->flag_blocks);
  define_integer(&constants, "ON_CPU", opencl_limits_of(plan->device).is_cpu);
  define_integer(&constants, "TILE", kernel->tile);
  define_integer(&constants, "TILES", state->tiles);
  define_integer(&constants, "ITEMS", kernel->items);
  define_integer(&constants, "STEP_TIMES", kernel->step_times);
  define_integer(&constants, "STEP_BYTES", kernel->step_bytes);
  define_integer(&constants, "SPAN_TIMES", state->span_times);
  define_integer(&constants, "SPANS", state->spans);
  TRY(opencl_program_load(plan->device, kernel->path, &constants, &state->program));

  if (kernel->step_times)
    TRY(opencl_kernel_find(&state->program, "repack", kernel->items, &state->repack));
  if (state->spans > 1)
    TRY(opencl_kernel_find(&state->program, "add_spans", kernel->items, &state->add_spans));
  TRY(opencl_kernel_find(&state->program, "count", kernel->items, &state->count));
  return opencl_kernel_find(&state->program, "correlate", kernel->items, &state->correlate);
}

static int64_t packed_bytes(const correlator_problem *problem, const tile_kernel *kernel,
                            int64_t times) {
  if (!kernel->step_times) return 0;
  return problem->channels * divide_up(times, kernel->step_times) * problem->inputs *
         kernel->step_bytes;
}

ryle_status tiles_create(correlator_plan *plan, const tile_kernel *kernel) {
  const correlator_problem *problem = &plan->problem;
  tiles_state *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  state->kernel = kernel;
  cut_work(plan, state);
  int64_t packed = packed_bytes(problem, kernel, problem->times), partials = 0;
  if (state->spans > 1)
    partials = state->spans * problem->channels * state->pairs *
               (needs_long(&problem->samples.format) ? 16 : 8);
  plan->scratch_bytes = packed + partials;
  TRY(ryle_alloc(plan->device, packed, &state->packed));
  TRY(ryle_alloc(plan->device, partials, &state->partials));
  return build(plan, state);
}

void tiles_destroy(correlator_plan *plan) {
  tiles_state *state = plan->state;
  if (!state) return;
  opencl_kernel_free(&state->repack);
  opencl_kernel_free(&state->correlate);
  opencl_kernel_free(&state->add_spans);
  opencl_kernel_free(&state->count);
  opencl_program_free(&state->program);
  ryle_free(plan->device, state->packed);
  ryle_free(plan->device, state->partials);
  free(state);
}

ryle_status tiles_run(correlator_plan *plan, ryle_stream stream, const ryle_correlator_args *args) {
  const correlator_problem *problem = &plan->problem;
  const tiles_state *state = plan->state;
  /* In the order of PARAMETERS in call.cl. */
  const opencl_span buffers[] = {
      {"samples", args->samples, problem->samples.bytes},
      {"flags", args->flags, problem->flag_groups * problem->inputs * problem->flag_blocks},
      {"visibilities", args->visibilities,
       problem->channels * problem->visibilities * (ryle_type_bits(problem->sum_type) / 4)},
      {"counts", args->counts,
       problem->flag_groups * problem->visibilities * (int64_t)sizeof *args->counts},
      {"overflowed", plan->overflowed, 0},
      {"packed", state->packed, 0},
      {"partials", state->partials, 0},
  };
  const int64_t integers[] = {args->first_time, args->times, args->add};
  const opencl_arguments arguments = {buffers, COUNT_OF(buffers), integers, COUNT_OF(integers)};

  int64_t items = state->kernel->items;
  int64_t vectors = packed_bytes(problem, state->kernel, args->times) / 16;
  int64_t spans = divide_up(args->times, state->span_times);
  int64_t square_groups = divide_up(problem->inputs * problem->inputs, items);
  if (vectors) TRY(opencl_launch(&state->repack, stream, divide_up(vectors, items), &arguments));
  TRY(opencl_launch(&state->correlate, stream, spans * problem->channels * state->tiles,
                    &arguments));
  if (state->partials)
    TRY(opencl_launch(&state->add_spans, stream, problem->channels * square_groups, &arguments));
  if (args->counts)
    TRY(opencl_launch(&state->count, stream, problem->flag_groups * square_groups, &arguments));
  return RYLE_OK;
}
