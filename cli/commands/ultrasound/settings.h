/* The options of ryle ultrasound. */
#ifndef RYLE_CLI_COMMANDS_ULTRASOUND_SETTINGS_H
#define RYLE_CLI_COMMANDS_ULTRASOUND_SETTINGS_H

#include "support/command.h"

#include <ryle/ultrasound.h>

enum { MOST_WAVES = 1024, MOST_PRODUCTS = 8 };

typedef enum { FRAME_AXIS, WAVE_AXIS, ELEMENT_AXIS, SAMPLE_AXIS, PART_AXIS, DATA_AXES } data_axis;

/* One more than ryle_ultrasound_mode has: the images as they are. */
enum { COMPLEX_MODE = RYLE_DOPPLER_POWER + 1 };
extern const char *const MODE_NAMES[];

typedef struct {
  int count;
  int axes[DATA_AXES]; /* data_axis, slowest first */
} axis_list;

typedef struct {
  int count;
  double radians[MOST_WAVES];
} angle_list;

typedef struct {
  int count;        /* 0 if not given */
  double metres[3]; /* from, to, step */
} pixel_span;

typedef struct {
  double hertz, share; /* one of them */
} band_width;

typedef struct {
  int count;
  int modes[MOST_PRODUCTS];
  const char *paths[MOST_PRODUCTS];
} product_list;

typedef struct {
  ryle_ultrasound_config config;
  axis_list axes;
  index_range frames;
  band_width band;
  const char *variable, *elements_path, *sources_path, *delays_path, *matrix_path;
  angle_list angles[2];
  pixel_span spans[3];
  double step;
  int mode;
  product_list products;
  int64_t ensemble, smoothing;
  double frame_rate, dynamic_range;
} ultrasound_settings;

extern const option_group ultrasound_groups[];

#endif
