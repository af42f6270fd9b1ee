/* Where w does not matter, the pixels are a grid of frequencies (m, l). Otherwise those above the
 * horizon are a list of frequencies (m, l, n - 1), which takes several times longer. */
#include "imaging/sky_sum.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <ryle/nudft.h>
#include <stdlib.h>
#include <string.h>

static const double NEGLIGIBLE_TURNS = 1e-6;

/* Pixels times terms in one call: a second's work or less, so that progress shows. */
static const int64_t CPU_CALL_WORK = INT64_C(1) << 30, GPU_CALL_WORK = INT64_C(1) << 36;
enum { LEAST_CALL_TERMS = 256, MOST_CALL_TERMS = 1 << 16 };

struct sky_sum {
  ryle_device *device;
  sky_grid grid;
  int dimensions;
  ryle_nudft *nudft;
  ryle_nudft_info info;
  int64_t held, capacity;
  double *places; /* these two are the held terms, on the host */
  float *values;
  void *points, *input, *frequencies, *output;
};

/* Returns whether the pixel lies above the horizon. */
static bool locate_pixel(const sky_grid *grid, int64_t index, double place[3]) {
  int64_t row = index / grid->pixels - grid->pixels / 2;
  int64_t column = index % grid->pixels - grid->pixels / 2;
  double squared = (double)(column * column + row * row) * grid->step * grid->step;
  place[0] = (double)row * grid->step;
  place[1] = (double)column * grid->step;
  place[2] = squared < 1 ? -squared / (1 + sqrt(1 - squared)) : -1;
  return squared <= 1;
}

static ryle_status list_pixels(sky_sum *sum, int64_t *count) {
  int64_t pixels = sum->grid.pixels * sum->grid.pixels;
  double *list = malloc((size_t)pixels * sizeof(double[3]));
  if (!list) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < pixels; i++) *count += locate_pixel(&sum->grid, i, list + 3 * *count);
  int64_t bytes = *count * (int64_t)sizeof(double[3]);
  ryle_status status = ryle_alloc(sum->device, bytes, &sum->frequencies);
  if (!status) status = ryle_upload(sum->device, NULL, sum->frequencies, list, bytes);
  if (!status) status = ryle_stream_finish(sum->device, NULL);
  free(list);
  return status;
}

static ryle_status create_transform(sky_sum *sum) {
  const sky_grid *grid = &sum->grid;
  double corner[3];
  locate_pixel(grid, 0, corner);
  double w_turns = -corner[2] * grid->largest_w;
  if (-2 * corner[0] * grid->largest_uv + w_turns > RYLE_NUDFT_MAX_TURNS)
    return FAIL(RYLE_INVALID, "the field spans over %d fringes of the longest baseline; narrow it",
                RYLE_NUDFT_MAX_TURNS);
  ryle_device_info device = {.size = sizeof device};
  TRY(ryle_device_describe(sum->device, &device));
  int64_t work = device.kind == RYLE_CPU ? CPU_CALL_WORK : GPU_CALL_WORK;
  sum->capacity = min64(round_up(divide_up(work, grid->pixels * grid->pixels), LEAST_CALL_TERMS),
                        MOST_CALL_TERMS);
  sum->dimensions = w_turns < NEGLIGIBLE_TURNS ? 2 : 3;
  ryle_grid_axis axis = {grid->pixels, corner[0], grid->step}, axes[] = {axis, axis};
  ryle_nudft_config config = {
      .size = sizeof config, .dimensions = sum->dimensions, .points = sum->capacity};
  if (sum->dimensions == 2)
    config.grid = axes;
  else
    TRY(list_pixels(sum, &config.frequencies));
  TRY(ryle_nudft_create(sum->device, &config, &sum->nudft));
  return ryle_nudft_describe(sum->nudft, &sum->info);
}

ryle_status sky_sum_create(ryle_device *device, sky_grid grid, sky_sum **sum) {
  sky_sum *made = *sum = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  *made = (sky_sum){.device = device, .grid = grid, .info.size = sizeof made->info};
  TRY(create_transform(made));
  TRY(ryle_alloc_host(device, made->info.point_bytes, (void **)&made->places));
  TRY(ryle_alloc_host(device, made->info.input_bytes, (void **)&made->values));
  TRY(ryle_alloc(device, made->info.point_bytes, &made->points));
  TRY(ryle_alloc(device, made->info.input_bytes, &made->input));
  TRY(ryle_alloc(device, made->info.output_bytes, &made->output));
  return ryle_fill(device, NULL, made->output, 0, made->info.output_bytes);
}

void sky_sum_destroy(sky_sum *sum) {
  if (!sum) return;
  ryle_nudft_destroy(sum->nudft);
  ryle_free_host(sum->device, sum->places);
  ryle_free_host(sum->device, sum->values);
  void *buffers[] = {sum->points, sum->input, sum->frequencies, sum->output};
  for (int i = 0; i < COUNT_OF(buffers); i++) ryle_free(sum->device, buffers[i]);
  free(sum);
}

/* It waits for the uploads, but not for the transform, which overlaps the reading of more terms. */
static ryle_status add_held(sky_sum *sum) {
  if (!sum->held) return RYLE_OK;
  TRY(ryle_upload(sum->device, NULL, sum->points, sum->places,
                  sum->held * sum->dimensions * (int64_t)sizeof(double)));
  TRY(ryle_upload(sum->device, NULL, sum->input, sum->values,
                  sum->held * (int64_t)sizeof(float[2])));
  TRY(ryle_stream_finish(sum->device, NULL));
  ryle_nudft_args args = {.size = sizeof args,
                          .points = sum->points,
                          .frequencies = sum->frequencies,
                          .input = sum->input,
                          .output = sum->output,
                          .point_count = sum->held,
                          .add = true};
  sum->held = 0;
  return ryle_nudft_run(sum->nudft, NULL, &args);
}

ryle_status sky_sum_add(sky_sum *sum, const double uvw[3], double real, double imag) {
  const double place[3] = {uvw[1], uvw[0], uvw[2]};
  memcpy(sum->places + sum->held * sum->dimensions, place, (size_t)sum->dimensions * sizeof *place);
  sum->values[2 * sum->held] = (float)real;
  sum->values[2 * sum->held + 1] = (float)imag;
  return ++sum->held == sum->capacity ? add_held(sum) : RYLE_OK;
}

ryle_status sky_sum_finish(sky_sum *sum, double scale, float *image) {
  TRY(add_held(sum));
  float *sums = malloc((size_t)sum->info.output_bytes);
  if (!sums) return OUT_OF_MEMORY();
  ryle_status status = ryle_download(sum->device, NULL, sums, sum->output, sum->info.output_bytes);
  if (!status) status = ryle_stream_finish(sum->device, NULL);
  for (int64_t i = 0, next = 0; !status && i < sum->grid.pixels * sum->grid.pixels; i++) {
    bool on_sky = locate_pixel(&sum->grid, i, (double[3]){0});
    image[i] = on_sky ? (float)(scale * sums[2 * next]) : NAN;
    next += on_sky || sum->dimensions == 2;
  }
  free(sums);
  return status;
}
