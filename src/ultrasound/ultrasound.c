/* The ultrasound imager's public functions. */
#include "core/arguments.h"
#include "core/integers.h"
#include "ultrasound/matrix/pieces.h"
#include "ultrasound/matrix/sign_model.h"
#include "ultrasound/summing.h"

#include <stdlib.h>

static const int64_t MOST_COUNT = 1 << 24, MOST_VALUES = 1 << 30, MOST_PIXELS = 1 << 30;

/* It has either `summing`, or the loader and the pieces of a matrix. */
struct ryle_ultrasound {
  ryle_ultrasound_config config; /* with its defaults; its arrays are not kept */
  ryle_ultrasound_info info;
  ryle_device *device, *cpu;
  ryle_stream stream;
  summing summing;
  frame_loader loader;
  matrix_pieces pieces;
  ryle_doppler *maps[2]; /* of images on the host, and on the device */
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
  int64_t components = clutter_components(config);
  if (frames > components) return RYLE_OK;
  return FAIL(RYLE_INVALID,
              "a clutter filter of %s %" PRId64 " leaves nothing of %" PRId64
              " frames; it needs %" PRId64,
              config->clutter == RYLE_SVD_CLUTTER ? "rank" : "order", config->clutter_order, frames,
              components + 1);
}

static ryle_status check_config(const ryle_ultrasound_config *config) {
  TRY(ryle_format_resolve(&(ryle_format){.type = config->type}));
  TRY(check_range("frames", config->frames, 1, MOST_COUNT));
  TRY(check_range("waves", config->waves, 1, MOST_COUNT));
  TRY(check_range("elements", config->elements, 1, MOST_COUNT / config->waves));
  TRY(check_range("samples", config->samples, 1, MOST_VALUES / config->waves / config->elements));
  TRY(check_range("clutter", config->clutter, RYLE_KEEP_CLUTTER, RYLE_SVD_CLUTTER));
  if (config->clutter == RYLE_SVD_CLUTTER)
    TRY(check_range("the clutter filter's rank", config->clutter_order, 1, MOST_COUNT));
  else
    TRY(check_range("the clutter filter's order", config->clutter_order, 0,
                    RYLE_MAX_CLUTTER_ORDER));
  TRY(check_range("`memory_bytes`", config->memory_bytes, 0, INT64_MAX));
  TRY(check_frames(config, config->frames));
  if (config->precision != RYLE_CF16 && config->precision != RYLE_CI1)
    return FAIL(RYLE_INVALID, "`precision` must be cf16 or ci1");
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
  info->pixels = 1;
  for (int d = 0; d < 3; d++) {
    TRY(check_range("an axis's count", axes[d]->count, 0, MOST_PIXELS));
    axes[d]->count = max64(axes[d]->count, 1);
    TRY(check_range("the number of pixels", info->pixels *= axes[d]->count, 1, MOST_PIXELS));
  }
  return check_range("the number of values in a frame",
                     config->waves * config->elements * config->samples, 1, MOST_COUNT);
}

/* Without a geometry, the matrix is the caller's. */
static ryle_status prepare_matrix(ryle_ultrasound *self, const scan *geometry) {
  const ryle_ultrasound_config *config = &self->config;
  ryle_ultrasound_info *info = &self->info;
  frame_loader *loader = &self->loader;
  matrix_pieces *pieces = &self->pieces;
  *loader = (frame_loader){.device = self->device,
                           .cpu = self->cpu,
                           .stream = self->stream,
                           .config = config,
                           .gate.count = config->samples};
  *pieces = (matrix_pieces){.device = self->device, .stream = self->stream, .config = config};
  TRY(geometry ? model_signs(self->device, geometry, info, &loader->gate, &pieces->model)
               : size_own_matrix(config, info));
  pieces->pixels = info->pixels;
  info->columns = pieces->columns =
      config->waves * config->elements * (geometry ? info->frequencies.count : config->samples);
  TRY(frames_allocate(loader, info->frequencies));
  TRY(pieces_allocate(pieces));
  ryle_beamformer_info beamformer = {.size = sizeof beamformer};
  TRY(ryle_beamformer_describe(pieces->beamformer, &beamformer));
  info->variant = beamformer.variant;
  info->pieces = divide_up(info->pixels, pieces->piece_pixels);
  return RYLE_OK;
}

static ryle_status prepare_scan(ryle_ultrasound *self) {
  scan geometry;
  self->summing = (summing){.device = self->device, .config = &self->config};
  ryle_status status = scan_describe(&self->config, &geometry, &self->info);
  if (status == RYLE_OK)
    status = self->config.precision == RYLE_CI1
                 ? prepare_matrix(self, &geometry)
                 : summing_create(&self->summing, &geometry, &self->info);
  scan_free(&geometry);
  return status;
}

static ryle_status prepare(ryle_ultrasound *self) {
  ryle_ultrasound_config *config = &self->config;
  ryle_ultrasound_info *info = &self->info;
  fill_defaults(config);
  TRY(check_config(config));
  TRY(ryle_device_open("cpu", &self->cpu));
  TRY(ryle_stream_create(self->device, &self->stream));
  TRY(config->read_matrix ? prepare_matrix(self, NULL) : prepare_scan(self));
  info->frequency = config->frequency;
  info->sound_speed = config->sound_speed;
  if (!info->is_sector) info->box[0] = info->x, info->box[1] = info->y, info->box[2] = info->z;
  ryle_doppler_config maps = {.size = sizeof maps,
                              .shape = {info->z.count, info->y.count, info->x.count}};
  TRY(ryle_doppler_create(self->cpu, &maps, &self->maps[0]));
  return info->pieces ? RYLE_OK : ryle_doppler_create(self->device, &maps, &self->maps[1]);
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
  made->device = device;
  ryle_status status = prepare(made);
  if (status == RYLE_OK)
    *imager = made;
  else
    ryle_ultrasound_destroy(made);
  return status;
}

void ryle_ultrasound_destroy(ryle_ultrasound *imager) {
  if (!imager) return;
  summing_free(&imager->summing);
  frames_free(&imager->loader);
  pieces_free(&imager->pieces);
  ryle_echo_model_destroy(imager->pieces.model);
  for (int i = 0; i < COUNT_OF(imager->maps); i++) ryle_doppler_destroy(imager->maps[i]);
  ryle_stream_destroy(imager->device, imager->stream);
  ryle_device_close(imager->cpu);
  free(imager);
}

ryle_status ryle_ultrasound_describe(const ryle_ultrasound *imager, ryle_ultrasound_info *info) {
  TRY(check_given("imager", imager));
  return give_struct("info", info, &imager->info, sizeof imager->info);
}

static ryle_status check_place(const ryle_ultrasound *imager, bool on_device) {
  if (!on_device || !imager->info.pieces) return RYLE_OK;
  return FAIL(RYLE_UNSUPPORTED, "with a matrix, samples, images and maps must be host memory");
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
  bool on_device = ours.samples_on_device || ours.images_on_device;
  TRY(check_place(imager, on_device));
  if (!imager->info.pieces)
    return summing_run(&imager->summing, on_device ? ours.stream : imager->stream, &ours);
  TRY(frames_load(&imager->loader, ours.samples, ours.frames));
  double scale = imager->config.precision == RYLE_CI1 ? 0.5 / (double)imager->info.columns
                                                      : 1 / imager->loader.scale;
  return pieces_apply(&imager->pieces, imager->loader.columns, scale, &ours);
}

ryle_status ryle_ultrasound_map(const ryle_ultrasound *imager,
                                const ryle_ultrasound_map_args *args) {
  TRY(check_given("imager", imager));
  const ryle_ultrasound_info *info = &imager->info;
  ryle_ultrasound_map_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_place(imager, ours.on_device));
  if (ours.mode == RYLE_DOPPLER_VELOCITY && !(ours.frame_rate > 0 && info->frequency > 0))
    return FAIL(RYLE_INVALID, "velocity needs a `frame_rate` and a `frequency` above 0");
  ryle_doppler_args map = {.size = sizeof map,
                           .images = (void *)ours.images,
                           .frames = ours.frames,
                           .map = ours.map,
                           .mode = ours.mode,
                           .smoothing = ours.smoothing};
  if (ours.mode == RYLE_DOPPLER_VELOCITY)
    map.per_radian = info->sound_speed * ours.frame_rate / (4 * M_PI * info->frequency);
  return ryle_doppler_run(imager->maps[ours.on_device != 0], ours.on_device ? ours.stream : NULL,
                          &map);
}
