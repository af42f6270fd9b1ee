/* The variant "tensor": see tensor.cu. */
#include "core/error.h"
#include "core/integers.h"
#include "dedisperser/cuda/module.h"
#include "dedisperser/cuda/tensor_abi.h"

#include <math.h>

enum {
  LEAST_BITS = 10,
  MOST_BITS = 22,
  MOST_PIECE_BITS = 14,
  USUAL_PIECE_BITS = 12,
  MOST_SUMMED = 128
};

/* Enough to fill the GPU many times over, so that the ends of the launches cost little. */
static const int64_t CHUNK_POINTS = INT64_C(1) << 26;

/* What one thread block transforms. */
typedef struct {
  int stages, stage_bits; /* each stage's log2 radix in four bits, from the lowest */
  int bits, words;        /* log2 of its points; its shared memory */
} piece_shape;

typedef struct {
  piece_shape row, ends; /* the same, if one kernel does everything */
  int strip_bits;        /* log2 of the columns that the ends take together, or else 0 */
  int block_pols;
} transform_shape;

typedef struct {
  dedisperser_module shared;
  cuda_kernel begin, rows, finish, find_peaks, integrate;
  transform_shape shape;
  tensor_chunk buffers;
  int64_t chunk_items;
} tensor_state;

/* As few stages as there can be, radix 16 first. No radices make 5 bits. */
static piece_shape piece_of(int bits, int strip_bits) {
  piece_shape piece = {
      .stages = (bits + 3) / 4, .bits = bits + strip_bits, .words = 1 << strip_bits};
  for (int stage = piece.stages - 1; stage >= 0; stage--) {
    int radix_bits = stage < bits - 3 * piece.stages ? 4 : 3;
    piece.stage_bits |= radix_bits << 4 * stage;
    piece.words = (piece.words + (piece.words % 16 ? 0 : 8)) << radix_bits;
  }
  return piece;
}

static bool fits(const ryle_device *device, piece_shape piece, int pols) {
  return piece.bits <= MOST_PIECE_BITS && INT64_C(4) * pols * piece.words <= device->shared_bytes;
}

static bool choose_shape(const ryle_device *device, const dedisperser_problem *problem,
                         transform_shape *shape) {
  int bits = ilogb((double)problem->length);
  int pols = problem->detection == RYLE_VOLTAGES ? 1 : (int)problem->samples.shape.polarizations;
  *shape =
      (transform_shape){.row = piece_of(bits, 0), .ends = piece_of(bits, 0), .block_pols = pols};
  if (fits(device, shape->row, pols)) return true;
  int column_bits = (int)max64(bits - USUAL_PIECE_BITS, 3);
  if (column_bits == 5) column_bits = 4;
  shape->row = piece_of(bits - column_bits, 0);
  /* 32 columns are whole lines of the scratch memory. */
  for (shape->strip_bits = (int)max64(USUAL_PIECE_BITS - column_bits, 5); shape->strip_bits >= 3;
       shape->strip_bits--) {
    shape->ends = piece_of(column_bits, shape->strip_bits);
    if (fits(device, shape->ends, pols)) return true;
  }
  return false;
}

static const char *declines(const ryle_device *device, const void *opaque) {
  const dedisperser_problem *problem = opaque;
  int64_t length = problem->length;
  transform_shape shape;
  if (!problem->half_allowed) return "a precision of cf16";
  if (problem->decimation > 1) return "complex samples, and no more channels than they have";
  if (length < 1 << LEAST_BITS || length > 1 << MOST_BITS || length & (length - 1))
    return "a length of 2^10 to 2^22, a power of two";
  if (4 * length * problem->dm_count * problem->output_channels > device->memory_bytes / 4)
    return "chirps that fill at most a quarter of the device's memory";
  return choose_shape(device, problem, &shape) ? NULL : "more shared memory for this length";
}

/* A small range of integers needs no search for its peak. */
static bool measures_peaks(const dedisperser_problem *problem) {
  const sample_format *format = &problem->samples.format;
  return format->bits > 8 || format->coding > CODING_E2M1;
}

static int64_t summed_times(const dedisperser_problem *problem, const transform_shape *shape) {
  int64_t adjacent = shape->strip_bits ? min64(1 << shape->strip_bits, MOST_SUMMED) : MOST_SUMMED;
  return min64(problem->integration & -problem->integration, adjacent);
}

static int64_t count_items(const dedisperser_problem *problem, int64_t segments) {
  return problem->series / problem->samples.shape.polarizations * segments;
}

static ryle_status allocate(dedisperser_plan *plan, tensor_state *state) {
  const dedisperser_problem *problem = &plan->problem;
  tensor_chunk *buffers = &state->buffers;
  int64_t pols = problem->samples.shape.polarizations,
          summed = summed_times(problem, &state->shape);
  bool splits = state->shape.strip_bits, in_parts = summed < problem->integration;
  int64_t points = splits || in_parts ? CHUNK_POINTS : INT64_C(1) << 36;
  int64_t items = state->chunk_items =
      min64(count_items(problem, problem->most_segments), points / (pols * problem->length));
  TRY(dedisperser_allocate(plan, 1, MATRICES_BYTES, &buffers->matrices));
  TRY(dedisperser_allocate(plan, problem->dm_count * problem->output_channels * problem->length, 4,
                           &buffers->chirps));
  if (splits) TRY(dedisperser_allocate(plan, items * pols * problem->length, 4, &buffers->spectra));
  if (splits && problem->dm_count > 1)
    TRY(dedisperser_allocate(plan, items * pols * problem->length, 4, &buffers->voltages));
  if (measures_peaks(problem)) TRY(dedisperser_allocate(plan, items * pols, 4, &buffers->peaks));
  if (in_parts)
    TRY(dedisperser_allocate(plan, items * problem->products * (problem->valid / summed), 4,
                             &buffers->parts));
  return RYLE_OK;
}

static ryle_status find_transform(const tensor_state *state, const char *name, piece_shape piece,
                                  int pols, cuda_kernel *kernel) {
  return cuda_kernel_find(state->shared.module, name, (pols << piece.bits) / THREAD_POINTS,
                          4 * pols * piece.words, kernel);
}

static ryle_status tabulate(const dedisperser_plan *plan, const tensor_state *state) {
  const dedisperser_problem *problem = &plan->problem;
  cuda_kernel kernel;
  tensor_chunk chunk = state->buffers;
  chunk.span.chirps = plan->chirps;
  TRY(cuda_kernel_find(state->shared.module, "dedisperser_tabulate", SIMPLE_THREADS, 0, &kernel));
  if (cuda_is_offline(plan->device)) return RYLE_OK;
  cuda_grid grid = {.x = problem->dm_count * problem->output_channels * problem->length /
                         SIMPLE_THREADS};
  return cuda_launch(&kernel, NULL, grid, &chunk);
}

static ryle_status create(dedisperser_plan *plan) {
  const dedisperser_problem *problem = &plan->problem;
  transform_shape shape;
  choose_shape(plan->device, problem, &shape);
  if (count_items(problem, problem->most_segments) > INT32_MAX)
    return FAIL(RYLE_NO_MEMORY, "so many segments cannot fit %s", plan->device->name);
  int column_stages = shape.strip_bits ? shape.ends.stages : 0;
  kernel_constants constants = {0};
  define_integer(&constants, "GENERATION", plan->device->architecture >= 80 ? 80 : 75);
  define_integer(&constants, "STAGES", column_stages + shape.row.stages);
  define_integer(&constants, "STAGE_BITS",
                 shape.ends.stage_bits | shape.row.stage_bits << 4 * column_stages);
  define_integer(&constants, "COLUMN_STAGES", column_stages);
  define_integer(&constants, "STRIP_BITS", shape.strip_bits);
  define_integer(&constants, "END_WORDS", shape.ends.words);
  define_integer(&constants, "SUMMED", summed_times(problem, &shape));
  define_integer(&constants, "MEASURES_PEAKS", measures_peaks(problem));
  define_integer(&constants, "PEAK_EXPONENT", ilogbf(problem->samples.format.largest));
  TRY(dedisperser_module_create(plan, sizeof(tensor_state), "dedisperser/cuda/tensor.cu",
                                &constants));
  tensor_state *state = plan->state;
  cuda_module *module = state->shared.module;
  state->shape = shape;
  TRY(allocate(plan, state));
  TRY(find_transform(state, "dedisperser_finish", shape.ends, shape.block_pols, &state->finish));
  if (column_stages) {
    TRY(find_transform(state, "dedisperser_begin", shape.ends, 1, &state->begin));
    TRY(find_transform(state, "dedisperser_rows", shape.row, 1, &state->rows));
  }
  if (measures_peaks(problem))
    TRY(cuda_kernel_find(module, "dedisperser_find_peaks", SIMPLE_THREADS, 0, &state->find_peaks));
  if (summed_times(problem, &shape) < problem->integration)
    TRY(cuda_kernel_find(module, "dedisperser_integrate", SIMPLE_THREADS, 0, &state->integrate));
  return tabulate(plan, state);
}

static void destroy(dedisperser_plan *plan) {
  const tensor_state *state = plan->state;
  if (!state) return;
  const tensor_chunk *owned = &state->buffers;
  void *buffers[] = {owned->matrices, owned->chirps, owned->spectra,
                     owned->voltages, owned->peaks,  owned->parts};
  for (int i = 0; i < COUNT_OF(buffers); i++) ryle_free(plan->device, buffers[i]);
  dedisperser_module_destroy(plan);
}

static ryle_status run_chunk(const dedisperser_plan *plan, ryle_stream stream, tensor_chunk chunk) {
  const dedisperser_problem *problem = &plan->problem;
  const tensor_state *state = plan->state;
  const transform_shape *shape = &state->shape;
  int64_t series = chunk.items * problem->samples.shape.polarizations;
  int64_t pieces = series * (problem->length >> shape->ends.bits);
  int64_t outputs = chunk.items * problem->products * problem->segment_outputs;
  if (chunk.peaks) {
    TRY(ryle_fill(plan->device, stream, chunk.peaks, 0, 4 * series));
    TRY(cuda_launch(&state->find_peaks, stream,
                    (cuda_grid){.x = series * problem->length / PEAK_POINTS}, &chunk));
  }
  if (chunk.spectra) TRY(cuda_launch(&state->begin, stream, (cuda_grid){.x = pieces}, &chunk));
  for (chunk.dm = 0; chunk.dm < problem->dm_count; chunk.dm++) {
    if (chunk.spectra)
      TRY(cuda_launch(&state->rows, stream,
                      (cuda_grid){.x = series, .y = problem->length >> shape->row.bits}, &chunk));
    TRY(cuda_launch(&state->finish, stream, (cuda_grid){.x = pieces / shape->block_pols}, &chunk));
    if (chunk.parts) TRY(cuda_launch_threads(&state->integrate, stream, outputs, &chunk));
  }
  return RYLE_OK;
}

static ryle_status run(dedisperser_plan *plan, ryle_stream stream, const dedisperser_span *span) {
  const tensor_state *state = plan->state;
  int64_t items = count_items(&plan->problem, span->segments);
  tensor_chunk chunk = state->buffers;
  chunk.span = *span;
  if (!chunk.voltages) chunk.voltages = chunk.spectra; /* one DM can work in place */
  for (; chunk.first_item < items; chunk.first_item += chunk.items) {
    chunk.items = min64(items - chunk.first_item, state->chunk_items);
    TRY(run_chunk(plan, stream, chunk));
  }
  return RYLE_OK;
}

const dedisperser_variant dedisperser_tensor = {
    .traits = {.name = "tensor", .kind = RYLE_CUDA, .lacks = lacks_sm75, .declines = declines},
    .precision = RYLE_CF16,
    .create = create,
    .destroy = destroy,
    .run = run,
    .carryover = &dedisperser_cuda_carryover,
};
