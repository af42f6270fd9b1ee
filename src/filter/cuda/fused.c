/* The variants "fused" and "fused-tensor": see fused.cu. */
#include "core/error.h"
#include "core/integers.h"
#include "filter/cuda/fused_abi.h"
#include "filter/cuda/module.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_GRID_ROWS = 65535, ROW_TERMS_BYTES = 16, TENSOR_TABLE_BYTES = 3 * 16 * 32 * 16 };

typedef struct {
  int threads, resident_blocks;
  int series, spectra;            /* of a tile */
  int fir_spectra, store_spectra; /* of a thread, in the first and the last phase */
  int row_elements, row_skew, shared_bytes;
} tile_shape;

typedef struct {
  filter_module shared;
  cuda_kernel kernel;
  tile_shape tile;
  void *table, *half_weights;
} fused_state;

static int shared_bytes_in_all(const tile_shape *tile) {
  return tile->shared_bytes + tile->series * tile->spectra * ROW_TERMS_BYTES;
}

/* More spectra share the loads of the FIR, and more series widen the stores. */
static void widen_tile(const filter_problem *problem, int least_points, tile_shape *tile) {
  int step = problem->bank.step;
  while (tile->series * step < 512 && tile->series < min64(problem->series, 16)) tile->series *= 2;
  while (tile->series * step * tile->spectra < least_points && tile->series * tile->spectra < 256)
    tile->spectra *= 2;
}

static void lay_out_fp32_rows(const filter_problem *problem, tile_shape *tile) {
  int points = problem->bank.channels, rows = tile->series * tile->spectra;
  tile->fir_spectra = (int)min64(tile->spectra, problem->bank.taps > 16 ? 8 : 16);
  tile->store_spectra = (int)min64(tile->fir_spectra, 64 / problem->output.format.bits);
  tile->row_elements = points + points / 16 + points / 256;
  /* The rows that a warp stores from start on different banks. */
  int groups = rows / tile->store_spectra, distance = (int)max64(16 / groups, 1);
  tile->row_skew = (distance - tile->store_spectra * tile->row_elements) & 15;
  tile->shared_bytes = (rows * tile->row_elements + groups * tile->row_skew) * 8;
}

static tile_shape choose_fp32_tile(const ryle_device *device, const filter_problem *problem) {
  tile_shape tile = {.series = 1, .spectra = 16};
  widen_tile(problem, 4096, &tile);
  for (;; tile.spectra /= 2) {
    lay_out_fp32_rows(problem, &tile);
    if (shared_bytes_in_all(&tile) <= device->shared_bytes || tile.spectra == 1) break;
  }
  /* The FIR wants 128 registers, which allows 512 threads on a multiprocessor. */
  tile.threads = 2 * shared_bytes_in_all(&tile) > device->shared_bytes ? 512 : 256;
  tile.resident_blocks = 512 / tile.threads;
  return tile;
}

static tile_shape choose_tensor_tile(const filter_problem *problem) {
  int step = problem->bank.step;
  tile_shape tile = {.threads = 256, .series = 1, .spectra = 16, .store_spectra = 4};
  widen_tile(problem, 8192, &tile);
  int rows = tile.series * tile.spectra;
  tile.fir_spectra = (int)min64(tile.spectra, problem->bank.taps > 16 ? 8 : 16);
  /* The rows that a warp reads together in the second product start on different banks. */
  tile.row_elements = step + (step < 256 ? 8 : 24);
  tile.row_skew = 16;
  tile.shared_bytes = (rows * tile.row_elements + rows / 4 * tile.row_skew) * 4;
  tile.resident_blocks = step > 512 ? 3 : 4;
  return tile;
}

/* A power of two that keeps the largest possible bin within fp16, and noise far above its floor. */
static double find_prescale(const filter_plan *plan) {
  double gain = 0;
  for (int64_t i = 0; i < window_length(&plan->problem.bank); i++) gain += fabsf(plan->weights[i]);
  /* Removing DC can double a value, and a complex sample is longer than its parts. */
  double largest = 2 * M_SQRT2 * plan->problem.samples.format.largest * gain;
  if (largest == 0 || (largest >= 1024 && largest < 65000)) return 1;
  return ldexp(1, (int)max64(min64(14 - ilogb(largest), 100), -100));
}

/* Samples and weights share the prescale, so that neither comes near the limits of fp16. */
static int sample_exponent(const filter_problem *problem) {
  return (int)min64(8 - problem->samples.format.bits, 0);
}

static ryle_status upload_half_weights(filter_plan *plan, void **on_device) {
  const filter_bank *bank = &plan->problem.bank;
  int64_t count = round_up(bank->taps, 8) * bank->step;
  float factor = (float)ldexp(find_prescale(plan), -sample_exponent(&plan->problem));
  TRY(ryle_alloc(plan->device, 2 * count, on_device));
  plan->scratch_bytes += 2 * count;
  float *values = calloc((size_t)count, sizeof *values + sizeof(uint16_t));
  if (!values) return OUT_OF_MEMORY();
  for (int64_t tap = 0; tap < bank->taps; tap++)
    for (int64_t column = 0; column < bank->step; column++)
      values[(tap / 8 * bank->step + column) * 8 + tap % 8] =
          factor * plan->weights[tap * bank->step + column];
  void *halves = values + count;
  ryle_status status = ryle_encode((ryle_format){.type = RYLE_F16}, values, 0, count, halves);
  if (!status) status = ryle_upload(plan->device, NULL, *on_device, halves, 2 * count);
  if (!status) status = ryle_stream_finish(plan->device, NULL);
  free(values);
  return status;
}

static void define_tile(const filter_plan *plan, const tile_shape *tile, bool tensor,
                        kernel_constants *constants) {
  const sample_buffer *samples = &plan->problem.samples;
  ryle_axis next_series = samples->shape.polarizations > 1 ? RYLE_POL
                          : samples->shape.receivers > 1   ? RYLE_RECEIVER
                                                           : RYLE_CHANNEL;
  define_integer(constants, "TENSOR_CORES", tensor);
  define_integer(constants, "GENERATION", plan->device->architecture >= 80 ? 80 : 75);
  define_integer(constants, "THREADS", tile->threads);
  define_integer(constants, "RESIDENT_BLOCKS", tile->resident_blocks);
  define_integer(constants, "TILE_SERIES", tile->series);
  define_integer(constants, "TILE_SPECTRA", tile->spectra);
  define_integer(constants, "FIR_SPECTRA", tile->fir_spectra);
  define_integer(constants, "STORE_SPECTRA", tile->store_spectra);
  define_integer(constants, "ROW_ELEMENTS", tile->row_elements);
  define_integer(constants, "ROW_SKEW", tile->row_skew);
  define_integer(constants, "INPUT_TIME_STRIDE", constant_stride(samples, RYLE_TIME));
  define_integer(constants, "SERIES_LIE_CLOSER",
                 axis_offset(samples, next_series, 1) < axis_offset(samples, RYLE_TIME, 1));
  define_integer(constants, "OUTPUT_BLOCKED", is_blocked(&plan->problem.output));
  define_text(constants, "SAMPLE_SCALE", "0x1p%d", sample_exponent(&plan->problem));
  define_text(constants, "PRESCALE", "0x1p%d", tensor ? ilogb(find_prescale(plan)) : 0);
}

static ryle_status create(filter_plan *plan, bool tensor) {
  tile_shape tile =
      tensor ? choose_tensor_tile(&plan->problem) : choose_fp32_tile(plan->device, &plan->problem);
  kernel_constants constants = {0};
  define_tile(plan, &tile, tensor, &constants);
  TRY(filter_module_create(plan, sizeof(fused_state), "filter/cuda/fused.cu", &constants));
  fused_state *state = plan->state;
  cuda_kernel make_table;
  state->tile = tile;
  TRY(cuda_kernel_find(state->shared.module, "filter_fused", tile.threads, tile.shared_bytes,
                       &state->kernel));
  TRY(cuda_kernel_find(state->shared.module, "filter_make_table", 32, 0, &make_table));
  int64_t table_bytes = tensor ? TENSOR_TABLE_BYTES : INT64_C(3) * 8 * plan->problem.bank.channels;
  TRY(ryle_alloc(plan->device, table_bytes, &state->table));
  plan->scratch_bytes += table_bytes;
  if (tensor) TRY(upload_half_weights(plan, &state->half_weights));
  if (cuda_is_offline(plan->device)) return RYLE_OK;
  return cuda_launch(&make_table, NULL, (cuda_grid){0}, &(fused_arguments){.table = state->table});
}

static void destroy(filter_plan *plan) {
  fused_state *state = plan->state;
  if (state) {
    ryle_free(plan->device, state->table);
    ryle_free(plan->device, state->half_weights);
  }
  filter_module_destroy(plan);
}

static ryle_status run(filter_plan *plan, ryle_stream stream, const filter_span *span) {
  const fused_state *state = plan->state;
  const tile_shape *tile = &state->tile;
  int64_t time_tiles = divide_up(span->first_output % tile->spectra + span->spectra, tile->spectra);
  int64_t across = divide_up(plan->problem.series, tile->series);
  int64_t neighbours = min64(divide_up(NEIGHBOUR_SERIES, tile->series), across);
  int64_t groups = divide_up(across, neighbours), layers = divide_up(groups, MOST_GRID_ROWS);
  return cuda_launch(&state->kernel, stream,
                     (cuda_grid){neighbours * time_tiles, divide_up(groups, layers), layers},
                     &(fused_arguments){*span, state->table, state->half_weights});
}

static bool is_power_of_two_in(int value, int least, int most) {
  return value >= least && value <= most && !(value & (value - 1));
}

static const char *declines_fp32(const ryle_device *device, const void *opaque) {
  const filter_bank *bank = &((const filter_problem *)opaque)->bank;
  return is_power_of_two_in(bank->channels, 4, 4096) ? NULL : "4 to 4096 channels, a power of two";
}

static const char *declines_tensor(const ryle_device *device, const void *opaque) {
  const filter_problem *problem = opaque;
  if (!is_power_of_two_in(problem->bank.step, 64, 1024))
    return "transforms of 64 to 1024 samples, a power of two";
  if (problem->access_source || problem->samples.format.coding > CODING_E2M1)
    return "samples whose range is known and fits fp16: integers or e2m1";
  /* Its spurs, below -70 dB, would limit wider samples. Real ones waste half of its work. */
  if (!problem->variant_named && (problem->samples.format.bits > 8 || problem->bank.real))
    return "complex samples of up to 8 bits, or to be named";
  tile_shape tile = choose_tensor_tile(problem);
  if (shared_bytes_in_all(&tile) > device->shared_bytes)
    return "a transform that fits shared memory";
  return problem->output.format.bits > 16 ? "an output no finer than its own fp16" : NULL;
}

static ryle_status create_fp32(filter_plan *plan) { return create(plan, false); }
static ryle_status create_tensor(filter_plan *plan) { return create(plan, true); }

const filter_variant filter_fused_tensor = {
    .traits = {.name = "fused-tensor",
               .kind = RYLE_CUDA,
               .lacks = lacks_sm75,
               .declines = declines_tensor},
    .create = create_tensor,
    .destroy = destroy,
    .run = run,
    .write_flags = filter_module_write_flags,
    .advance = filter_module_advance,
};

const filter_variant filter_fused = {
    .traits = {.name = "fused", .kind = RYLE_CUDA, .declines = declines_fp32},
    .create = create_fp32,
    .destroy = destroy,
    .run = run,
    .write_flags = filter_module_write_flags,
    .advance = filter_module_advance,
};
