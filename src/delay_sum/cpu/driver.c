/* Delay-and-sum on all cores, one group of frames at a time. */
#include "core/error.h"
#include "core/integers.h"
#include "delay_sum/cpu/kernel.h"

#include <stdlib.h>
#include <string.h>

/* Up to here, pairs of frames are faster than one wide group that is mostly empty. */
enum { MOST_PAIRED_FRAMES = 4 };
/* For each thread, between two reports of progress: about a fifth of a second. */
enum { ROUND_ECHOES = 1 << 25, TILES_AT_ONCE = 4 };

typedef struct {
  const echo_kernel *kernel;
  int threads, tile[3];
  float *traces; /* [thread][sample][frame of the group], complex */
  int64_t trace_floats;
} cpu_state;

/* Into every `stride`th float, or pair of them. Returns how many values were not finite. */
static inline __attribute__((always_inline)) int64_t decode_as(sample_format format,
                                                               const void *samples, int64_t first,
                                                               int64_t count, int stride,
                                                               float *to) {
  int64_t not_finite = 0;
  for (int part = 0; part < format.parts; part++)
    for (int64_t i = 0; i < count; i++) {
      int64_t index = (first + i) * format.parts + part;
      float value = format.coding == CODING_F32 ? ((const float *)samples)[index]
                                                : load_value(&format, samples, index);
      not_finite += !isfinite(value);
      to[i * stride + part] = isfinite(value) ? value : 0;
    }
  return not_finite;
}

/* The two formats that scanners write get loops of their own. */
static int64_t decode(sample_format format, const void *samples, int64_t first, int64_t count,
                      int stride, float *to) {
  sample_format floats = {.bits = 32, .coding = CODING_F32, .parts = format.parts};
  sample_format shorts = {.bits = 16, .coding = CODING_TWOS_COMPLEMENT, .parts = format.parts};
  if (format.coding == floats.coding) return decode_as(floats, samples, first, count, stride, to);
  if (format.coding == shorts.coding && format.bits == shorts.bits)
    return decode_as(shorts, samples, first, count, stride, to);
  return decode_as(format, samples, first, count, stride, to);
}

static void make_rows(const delay_sum_plan *plan, const delay_sum_call *call, int first_frame,
                      int frames) {
  const cpu_state *state = plan->state;
  int64_t traces = call->waves * call->elements, samples = plan->problem.config.samples;
  int64_t not_finite = 0;
  int floats = 2 * state->kernel->group_frames;
#pragma omp parallel for num_threads(state->threads) reduction(+ : not_finite)
  for (int64_t trace = 0; trace < traces; trace++) {
    float *decoded = state->traces + thread_number() * state->trace_floats;
    for (int i = 0; i < frames; i++)
      not_finite +=
          decode(plan->problem.format, call->samples,
                 ((first_frame + i) * traces + trace) * samples, samples, floats, decoded + 2 * i);
    state->kernel->make_row(
        plan, decoded, (float *)call->rows + (trace * call->row_length + call->taps - 1) * floats);
  }
  *call->not_finite += (unsigned long long)not_finite;
}

/* Tiles follow each other along axis 2. */
static void list_pixels(const int64_t shape[3], const int size[3], int64_t index,
                        pixel_tile *tile) {
  int64_t first[3], end[3];
  for (int d = 2; d >= 0; d--) {
    int64_t tiles = divide_up(shape[d], size[d]);
    first[d] = index % tiles * size[d];
    end[d] = min64(first[d] + size[d], shape[d]);
    index /= tiles;
  }
  for (int64_t i = first[0]; i < end[0]; i++)
    for (int64_t j = first[1]; j < end[1]; j++)
      for (int64_t k = first[2]; k < end[2]; k++)
        tile->pixels[tile->count++] = (int)((i * shape[1] + j) * shape[2] + k);
}

static void sum_tiles(const delay_sum_plan *plan, const delay_sum_call *call, int first_frame,
                      int frames, int64_t first_tile, int64_t end_tile) {
  const cpu_state *state = plan->state;
  const int64_t *shape = plan->problem.config.shape;
#pragma omp parallel for num_threads(state->threads) schedule(dynamic, TILES_AT_ONCE)
  for (int64_t index = first_tile; index < end_tile; index++) {
    pixel_tile tile = {0};
    list_pixels(shape, state->tile, index, &tile);
    for (int wave = 0; wave < call->waves; wave++) state->kernel->add_wave(call, wave, &tile);
    for (int frame = 0; frame < frames; frame++)
      for (int i = 0; i < tile.count; i++) {
        float *to =
            call->images + 2 * ((int64_t)(first_frame + frame) * call->pixels + tile.pixels[i]);
        to[0] = tile.sums[i][0][2 * frame] - tile.sums[i][1][2 * frame + 1];
        to[1] = tile.sums[i][0][2 * frame + 1] + tile.sums[i][1][2 * frame];
      }
  }
}

static ryle_status run(delay_sum_plan *plan, ryle_stream stream, const delay_sum_call *call) {
  const cpu_state *state = plan->state;
  int group = state->kernel->group_frames;
  int64_t tiles = 1, thread_tiles = ROUND_ECHOES / TILE_PIXELS / (call->waves * call->elements);
  int64_t step = state->threads * max64(thread_tiles, 4 * TILES_AT_ONCE);
  for (int d = 0; d < 3; d++) tiles *= divide_up(plan->problem.config.shape[d], state->tile[d]);
  for (int first = 0; first < call->frames; first += group) {
    int frames = (int)min64(call->frames - first, group);
    make_rows(plan, call, first, frames);
    for (int64_t tile = 0; tile < tiles; tile += step) {
      int64_t end = min64(tile + step, tiles), pixels = call->pixels;
      sum_tiles(plan, call, first, frames, tile, end);
      int64_t done = first * pixels + frames * (end * pixels / tiles);
      if (plan->progress && !plan->progress(plan->context, done, call->frames * pixels))
        return RYLE_OK;
    }
  }
  return RYLE_OK;
}

static ryle_status create(delay_sum_plan *plan, const echo_kernel *wide, const echo_kernel *pairs) {
  const ryle_delay_sum_config *config = &plan->problem.config;
  cpu_state *state = plan->state = calloc(1, sizeof *state);
  if (!state) return OUT_OF_MEMORY();
  *state = (cpu_state){.kernel = config->frames > MOST_PAIRED_FRAMES ? wide : pairs,
                       .threads = (int)plan->device->compute_units,
                       .tile = {1, 1, 1}};
  grow_tile(plan, TILE_PIXELS, state->tile);
  int64_t floats = 2 * state->kernel->group_frames;
  state->trace_floats = round_up(config->samples * floats, 16);
  TRY(allocate_zeros(plan->device, state->threads * state->trace_floats, sizeof(float),
                     &state->traces, &plan->scratch_bytes));
  return allocate_zeros(plan->device,
                        config->waves * config->elements * plan->call.row_length * floats,
                        sizeof(float), &plan->call.rows, &plan->scratch_bytes);
}

static void destroy(delay_sum_plan *plan) {
  cpu_state *state = plan->state;
  if (state) ryle_free(plan->device, state->traces);
  free(state);
}

#ifdef __x86_64__
static ryle_status create_avx512(delay_sum_plan *plan) {
  return create(plan, &echoes_avx512, &echo_pairs_avx2);
}

static ryle_status create_avx2(delay_sum_plan *plan) {
  return create(plan, &echoes_avx2, &echo_pairs_avx2);
}

const delay_sum_variant delay_sum_avx512 = {
    {.name = "avx512", .kind = RYLE_CPU, .lacks = lacks_avx512}, create_avx512, destroy, run};
const delay_sum_variant delay_sum_avx2 = {
    {.name = "avx2", .kind = RYLE_CPU, .lacks = lacks_avx2}, create_avx2, destroy, run};
#endif

static ryle_status create_portable(delay_sum_plan *plan) {
  return create(plan, &echoes_portable, &echo_pairs_portable);
}

const delay_sum_variant delay_sum_portable = {
    {.name = "portable", .kind = RYLE_CPU}, create_portable, destroy, run};
