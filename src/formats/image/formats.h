/* The files that an image can be written as. Each has a row in formats.c. */
#ifndef RYLE_FORMATS_IMAGE_FORMATS_H
#define RYLE_FORMATS_IMAGE_FORMATS_H

#include "formats/image/canvas.h"

#include <ryle/image.h>
#include <ryle/output.h>

typedef struct {
  const char *path;
  bool replace;
  ryle_image image;
  const ryle_peak *peaks;
  int64_t peak_count;
} image_file;

ryle_status save_bytes(const image_file *file, const void *bytes, int64_t count);

/* Each exists only in a build that has its library. */
ryle_status save_canvas(const canvas *picture, const char *path, bool replace);
ryle_status write_png(const image_file *file);
ryle_status write_fits(const image_file *file);

#endif
