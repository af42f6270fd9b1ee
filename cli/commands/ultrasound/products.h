/* The files that ryle ultrasound writes. */
#ifndef RYLE_CLI_COMMANDS_ULTRASOUND_PRODUCTS_H
#define RYLE_CLI_COMMANDS_ULTRASOUND_PRODUCTS_H

#include "commands/ultrasound/acquisition.h"

#include <ryle/output.h>

typedef enum { AS_NPY, AS_NIFTI, AS_PNG } product_format;

typedef struct {
  const char *path;
  int mode;
  product_format format;
  ryle_npy *npy;
  ryle_nifti *nifti;
  float *first_maps; /* of a picture: its map, and then the power */
} product;

typedef struct {
  const ultrasound_settings *settings;
  bool replace, has_doppler, has_array;
  int64_t least_frames; /* of an ensemble */
  int count;
  product list[MOST_PRODUCTS];

  /* Set before products_open. With a device, the images are its memory, and else the host's. */
  const ryle_ultrasound *imager;
  ryle_device *device;
  double frame_rate;

  ryle_ultrasound_info info;
  int64_t batch; /* the most frames that are mapped at once */
  float *map, *device_map, *box;
} products;

/* Checks the names and the modes, before any work. */
ryle_status products_plan(const invocation *call, const ultrasound_settings *settings,
                          products *self);

/* Checks what they need of the input. */
ryle_status products_check(const products *self, const acquisition *input);

/* For so many frames in all, and in an ensemble. */
ryle_status products_open(products *self, int64_t frames, int64_t ensemble);

/* Takes the images of one ensemble. */
ryle_status products_add(products *self, const float *images, int64_t frames);

/* As ryle_output_close. */
ryle_status products_close(products *self, ryle_status status);

#endif
