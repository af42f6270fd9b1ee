/* A canvas as a PNG file. */
#include "formats/image/formats.h"

#ifdef RYLE_HAVE_PNG
#include "core/error.h"

#include <png.h>
#include <stdlib.h>

ryle_status save_canvas(const canvas *picture, const char *path, bool replace) {
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = CANVAS_WIDTH,
                   .height = CANVAS_HEIGHT,
                   .format = PNG_FORMAT_RGB};
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(png);
  void *memory = malloc(bytes);
  bool encoded =
      memory && png_image_write_to_memory(&png, memory, &bytes, 0, picture->pixels, 0, NULL);
  image_file file = {.path = path, .replace = replace};
  ryle_status status = encoded ? save_bytes(&file, memory, (int64_t)bytes) : OUT_OF_MEMORY();
  free(memory);
  return status;
}
#endif
