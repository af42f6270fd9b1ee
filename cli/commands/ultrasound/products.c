#include "commands/ultrasound/products.h"

#include "core/arguments.h"

#include <limits.h>
#include <ryle/image.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool is_doppler(int mode) {
  return mode == RYLE_DOPPLER_VELOCITY || mode == RYLE_DOPPLER_POWER;
}

/* Gives the last part of a path, and the folder that holds it. */
static const char *split_path(const char *path, struct stat *folder) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  char inside[PATH_MAX];
  snprintf(inside, sizeof inside, "%.*s.", (int)(name - path), path);
  return stat(inside, folder) == 0 ? name : NULL;
}

/* The files need not exist yet. */
static bool is_same_name(const char *one, const char *other) {
  struct stat folders[2];
  const char *names[] = {split_path(one, &folders[0]), split_path(other, &folders[1])};
  return names[0] && names[1] && !strcmp(names[0], names[1]) &&
         folders[0].st_dev == folders[1].st_dev && folders[0].st_ino == folders[1].st_ino;
}

static ryle_status plan_product(const invocation *call, products *self, const char *path,
                                int mode) {
  const ultrasound_settings *settings = self->settings;
  bool is_picture = ryle_path_has_extension(path, ".png");
  if (!is_picture && !ryle_path_has_extension(path, ".npy"))
    return FAIL(RYLE_INVALID, "the name %s tells no format; end it in .npy or .png", path);
  if (is_picture && mode == COMPLEX_MODE)
    return FAIL(RYLE_INVALID, "%s cannot hold complex images; end it in .npy", path);
  TRY(ryle_image_check_path(path));
  TRY(check_writable(call, path));
  for (int i = 0; i < self->count; i++)
    if (is_same_name(path, self->list[i].path))
      return FAIL(RYLE_INVALID, "two outputs are called %s", path);
  if (mode == RYLE_DOPPLER_VELOCITY) {
    if (settings->frame_rate == 0 || settings->config.frequency == 0)
      return FAIL(RYLE_INVALID, "velocity needs --%s",
                  settings->frame_rate == 0 ? "frame-rate" : "frequency");
    self->least_frames = 2;
  }
  self->has_doppler |= is_doppler(mode);
  self->has_array |= !is_picture;
  self->list[self->count++] = (product){.path = path, .mode = mode, .is_picture = is_picture};
  return RYLE_OK;
}

ryle_status products_plan(const invocation *call, const ultrasound_settings *settings,
                          products *self) {
  *self = (products){.settings = settings, .replace = call->force, .least_frames = 1};
  if (settings->smoothing % 2 == 0 || settings->smoothing > 255)
    return FAIL(RYLE_INVALID, "--smooth is %" PRId64 "; it must be odd, and at most 255",
                settings->smoothing);
  if (settings->dynamic_range < 1 || settings->dynamic_range > 300)
    return FAIL(RYLE_INVALID, "--dynamic-range is %g; it must be from 1 to 300",
                settings->dynamic_range);
  TRY(plan_product(call, self, call->output, settings->mode));
  for (int i = 0; i < settings->products.count; i++)
    TRY(plan_product(call, self, settings->products.paths[i], settings->products.modes[i]));
  return RYLE_OK;
}

ryle_status products_open(products *self, const ryle_ultrasound *imager, int64_t most_frames) {
  ryle_ultrasound_info info = {.size = sizeof info};
  TRY(ryle_ultrasound_describe(imager, &info));
  self->imager = imager;
  self->pixels = info.pixels;
  self->map = malloc((size_t)(most_frames * info.pixels) * sizeof(float));
  if (!self->map) return OUT_OF_MEMORY();
  bool is_volume = info.y.count > 1;
  int64_t shape[] = {info.z.count, is_volume ? info.y.count : info.x.count, info.x.count};
  for (product *each = self->list; each < self->list + self->count; each++)
    if (!each->is_picture)
      TRY(ryle_npy_create(each->path, self->replace,
                          each->mode == COMPLEX_MODE ? RYLE_CF32 : RYLE_F32, is_volume ? 3 : 2,
                          shape, &each->npy));
  return RYLE_OK;
}

static ryle_status make_map(const products *self, int mode, const float *images, int64_t frames,
                            float *map) {
  ryle_ultrasound_map_args args = {.size = sizeof args,
                                   .mode = (ryle_ultrasound_mode)mode,
                                   .images = images,
                                   .frames = frames,
                                   .map = map,
                                   .frame_rate = self->settings->frame_rate,
                                   .smoothing = self->settings->smoothing};
  return ryle_ultrasound_map(self->imager, &args);
}

static ryle_status add_to(const products *self, product *to, const float *images, int64_t frames) {
  if (to->mode == COMPLEX_MODE) return ryle_npy_append(to->npy, images, frames);
  if (!to->is_picture) {
    TRY(make_map(self, to->mode, images, frames, self->map));
    return ryle_npy_append(to->npy, self->map, is_doppler(to->mode) ? 1 : frames);
  }
  if (to->first_maps) return RYLE_OK;
  to->first_maps = malloc((size_t)self->pixels * sizeof(float[2]));
  if (!to->first_maps) return OUT_OF_MEMORY();
  TRY(make_map(self, to->mode, images, is_doppler(to->mode) ? frames : 1, to->first_maps));
  return make_map(self, RYLE_DOPPLER_POWER, images, frames, to->first_maps + self->pixels);
}

ryle_status products_add(products *self, const float *images, int64_t frames) {
  for (int i = 0; i < self->count; i++) TRY(add_to(self, &self->list[i], images, frames));
  return RYLE_OK;
}

ryle_status products_close(products *self, ryle_status status) {
  for (product *each = self->list; each < self->list + self->count; each++) {
    status = ryle_npy_close(each->npy, status);
    if (status == RYLE_OK && each->first_maps) {
      ryle_ultrasound_picture picture = {.size = sizeof picture,
                                         .mode = (ryle_ultrasound_mode)each->mode,
                                         .map = each->first_maps,
                                         .dynamic_range = self->settings->dynamic_range,
                                         .power = each->first_maps + self->pixels};
      status = ryle_ultrasound_write_png(self->imager, each->path, self->replace, &picture);
    }
    free(each->first_maps);
  }
  free(self->map);
  return status;
}
