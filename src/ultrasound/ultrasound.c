/* The ultrasound imager's public functions. */
#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/frames.h"
#include "ultrasound/pieces.h"
#include "ultrasound/scan.h"

#include <stdlib.h>

static const int64_t MOST_COUNT = 1 << 24, MOST_VALUES = 1 << 30, MOST_PIXELS = 1 << 30;

struct ryle_ultrasound {
  ryle_ultrasound_config config; /* with its defaults; its arrays are not kept */
  ryle_ultrasound_info info;
  frame_loader loader;
  matrix_pieces pieces;
};

static void fill_defaults(ryle_ultrasound_config *config) {
  if (!config->type) config->type = RYLE_F32;
  if (!config->precision) config->precision = RYLE_CF16;
  if (!config->waves) config->waves = 1;
  if (!config->elements) config->elements = 1;
  if (config->sound_speed == 0) config->sound_speed = 1540;
  if (config->demodulation == 0) config->demodulation = config->frequency;
}

static ryle_status check_frames(const ryle_ultrasound_config *config, int64_t frames) {
  if (!config->clutter || frames > config->clutter_order + 1) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "a clutter filter of order %" PRId64 " leaves nothing of %" PRId64
              " frames; it needs %" PRId64,
              config->clutter_order, frames, config->clutter_order + 2);
}

static ryle_status check_config(const ryle_ultrasound_config *config) {
  TRY(ryle_format_resolve(&(ryle_format){.type = config->type}));
  TRY(check_range("frames", config->frames, 1, MOST_COUNT));
  TRY(check_range("waves", config->waves, 1, MOST_COUNT));
  TRY(check_range("elements", config->elements, 1, MOST_COUNT / config->waves));
  TRY(check_range("samples", config->samples, 1, MOST_VALUES / config->waves / config->elements));
  TRY(check_range("clutter", config->clutter, RYLE_KEEP_CLUTTER, RYLE_POLYNOMIAL_CLUTTER));
  TRY(check_range("the clutter filter's order", config->clutter_order, 0, RYLE_MAX_CLUTTER_ORDER));
  TRY(check_range("memory_bytes", config->memory_bytes, 0, INT64_MAX));
  TRY(check_frames(config, config->frames));
  if (config->precision != RYLE_CF16 && config->precision != RYLE_CI1)
    return FAIL(RYLE_INVALID, "the precision must be cf16 or ci1");
  if (config->read_matrix && config->precision == RYLE_CI1 && !(config->type & RYLE_COMPLEX))
    return FAIL(RYLE_INVALID, "ci1 has no zero, so your own matrix needs complex frames; use cf16");
  return RYLE_OK;
}

static ryle_status size_own_matrix(const ryle_ultrasound_config *config,
                                   ryle_ultrasound_info *info) {
  info->x = config->x;
  info->y = config->y;
  info->z = config->z;
  ryle_grid_axis *axes[] = {&info->x, &info->y, &info->z};
  int64_t pixels = 1;
  for (int d = 0; d < 3; d++) {
    TRY(check_range("an axis's count", axes[d]->count, 0, MOST_PIXELS));
    axes[d]->count = max64(axes[d]->count, 1);
    TRY(check_range("the number of pixels", pixels *= axes[d]->count, 1, MOST_PIXELS));
  }
  return check_range("the number of values in a frame",
                     config->waves * config->elements * config->samples, 1, MOST_COUNT);
}

static ryle_status prepare(ryle_ultrasound *self, ryle_device *device) {
  ryle_ultrasound_config *config = &self->config;
  ryle_ultrasound_info *info = &self->info;
  matrix_pieces *pieces = &self->pieces;
  self->loader = (frame_loader){.device = device, .config = config};
  *pieces = (matrix_pieces){.device = device, .config = config};
  fill_defaults(config);
  TRY(check_config(config));
  TRY(config->read_matrix ? size_own_matrix(config, info)
                          : model_scan(device, config, info, &pieces->model));
  info->frequency = config->frequency;
  info->sound_speed = config->sound_speed;
  info->pixels = pieces->pixels = info->x.count * info->y.count * info->z.count;
  info->columns = pieces->columns = config->waves * config->elements *
                                    (pieces->model ? info->frequencies.count : config->samples);
  TRY(ryle_stream_create(device, &pieces->stream));
  self->loader.stream = pieces->stream;
  TRY(frames_allocate(&self->loader, info->frequencies));
  TRY(pieces_allocate(pieces));
  ryle_beamformer_info beamformer = {.size = sizeof beamformer};
  TRY(ryle_beamformer_describe(pieces->beamformer, &beamformer));
  info->variant = beamformer.variant;
  info->pieces = divide_up(info->pixels, pieces->piece_pixels);
  return RYLE_OK;
}

ryle_status ryle_ultrasound_create(ryle_device *device, const ryle_ultrasound_config *config,
                                   ryle_ultrasound **imager) {
  TRY(check_given("imager", imager));
  *imager = NULL;
  TRY(check_given("device", device));
  ryle_ultrasound_config ours;
  TRY(take_struct("config", config, &ours, sizeof ours));
  ryle_ultrasound *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  made->config = ours;
  ryle_status status = prepare(made, device);
  if (status == RYLE_OK)
    *imager = made;
  else
    ryle_ultrasound_destroy(made);
  return status;
}

void ryle_ultrasound_destroy(ryle_ultrasound *imager) {
  if (!imager) return;
  frames_free(&imager->loader);
  pieces_free(&imager->pieces);
  ryle_echo_model_destroy(imager->pieces.model);
  ryle_stream_destroy(imager->pieces.device, imager->pieces.stream);
  free(imager);
}

ryle_status ryle_ultrasound_describe(const ryle_ultrasound *imager, ryle_ultrasound_info *info) {
  TRY(check_given("imager", imager));
  return give_struct("info", info, &imager->info, sizeof imager->info);
}

static double image_scale(const ryle_ultrasound *self) {
  const ryle_ultrasound_config *config = &self->config;
  if (config->precision == RYLE_CI1) return 0.5 / (double)self->info.columns;
  if (config->read_matrix) return 1 / self->loader.scale;
  /* Half of a real signal lies at negative frequencies. */
  return (config->type & RYLE_COMPLEX ? 1 : 2) / (double)config->samples / self->loader.scale;
}

ryle_status ryle_ultrasound_run(ryle_ultrasound *imager, const ryle_ultrasound_args *args) {
  TRY(check_given("imager", imager));
  ryle_ultrasound_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_given("samples", ours.samples));
  TRY(check_given("images", ours.images));
  TRY(check_range("frames", ours.frames, 0, imager->config.frames));
  if (!ours.frames) ours.frames = imager->config.frames;
  TRY(check_frames(&imager->config, ours.frames));
  TRY(frames_load(&imager->loader, ours.samples, ours.frames));
  return pieces_apply(&imager->pieces, imager->loader.columns, image_scale(imager), &ours);
}
