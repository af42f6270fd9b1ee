/* A canvas as a PNG file. */
#include "formats/image/formats.h"

#ifdef RYLE_HAVE_PNG
#include "core/error.h"
#include "formats/creator.h"

#include <png.h>
#include <stdlib.h>

/* libpng's own handlers print. */
static void on_error(png_structp png, const char *message) { png_longjmp(png, 1); }
static void on_warning(png_structp png, const char *message) {}

static bool encode(png_structp png, png_infop info, const canvas *picture, FILE *stream) {
  if (setjmp(png_jmpbuf(png))) return false;
  png_init_io(png, stream);
  png_set_IHDR(png, info, CANVAS_WIDTH, CANVAS_HEIGHT, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_sRGB(png, info, PNG_sRGB_INTENT_PERCEPTUAL);
  png_text software = {
      .compression = PNG_TEXT_COMPRESSION_NONE, .key = "Software", .text = CREATOR};
  png_set_text(png, info, &software, 1);
  png_write_info(png, info);
  for (int row = 0; row < CANVAS_HEIGHT; row++)
    png_write_row(png, (png_const_bytep)picture->pixels + 3 * CANVAS_WIDTH * row);
  png_write_end(png, NULL);
  return true;
}

ryle_status save_canvas(const canvas *picture, const char *path, bool replace) {
  char *memory = NULL;
  size_t bytes = 0;
  FILE *stream = open_memstream(&memory, &bytes);
  if (!stream) return OUT_OF_MEMORY();
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  bool encoded = info && encode(png, info, picture, stream);
  png_destroy_write_struct(&png, &info);
  encoded &= fclose(stream) == 0;
  image_file file = {.path = path, .replace = replace};
  ryle_status status = encoded ? save_bytes(&file, memory, (int64_t)bytes) : OUT_OF_MEMORY();
  free(memory);
  return status;
}
#endif
