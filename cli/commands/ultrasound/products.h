/* The files that ryle ultrasound writes. A .npy gets every frame or ensemble, and a PNG the first.
 */
#ifndef RYLE_CLI_COMMANDS_ULTRASOUND_PRODUCTS_H
#define RYLE_CLI_COMMANDS_ULTRASOUND_PRODUCTS_H

#include "commands/ultrasound/settings.h"

#include <ryle/output.h>

typedef struct {
  const char *path;
  int mode;
  bool is_picture;
  ryle_npy *npy;
  float *first_maps; /* of a picture: its map, and the power */
} product;

typedef struct {
  const ultrasound_settings *settings;
  bool replace;
  int count;
  product list[MOST_PRODUCTS];
  int64_t least_frames; /* in an ensemble: 2 if there is a velocity */
  bool has_doppler, has_array;
  const ryle_ultrasound *imager;
  int64_t pixels;
  float *map;
} products;

/* Checks the names and options, before any work. */
ryle_status products_plan(const invocation *call, const ultrasound_settings *settings,
                          products *self);
ryle_status products_open(products *self, const ryle_ultrasound *imager, int64_t most_frames);
ryle_status products_add(products *self, const float *images, int64_t frames);

/* As ryle_output_close. */
ryle_status products_close(products *self, ryle_status status);

#endif
