#include "formats/image/formats.h"

#include "core/arguments.h"
#include "core/integers.h"

typedef struct {
  const char *extension;
  ryle_status (*write)(const image_file *file); /* NULL if the build lacks `package` */
  const char *package;
} image_format;

ryle_status save_bytes(const image_file *file, const void *bytes, int64_t count) {
  ryle_output *output;
  TRY(ryle_output_create(file->path, file->replace, &output));
  return ryle_output_close(output, ryle_output_write(output, bytes, count));
}

static ryle_status write_array(const image_file *file) {
  ryle_npy *npy;
  TRY(ryle_npy_create(file->path, file->replace, RYLE_F32, 1, &file->image.pixels, &npy));
  return ryle_npy_close(npy, ryle_npy_append(npy, file->image.values, file->image.pixels));
}

static const image_format formats[] = {
#ifdef RYLE_HAVE_PNG
    {".png", write_png, NULL},
#else
    {".png", NULL, "libpng-dev"},
#endif
#ifdef RYLE_HAVE_CFITSIO
    {".fits", write_fits, NULL},
#else
    {".fits", NULL, "libcfitsio-dev"},
#endif
    {".npy", write_array, NULL},
};

static ryle_status find_format(const char *path, const image_format **found) {
  TRY(check_given("path", path));
  for (const image_format *format = formats; format < formats + COUNT_OF(formats); format++) {
    if (!ryle_path_has_extension(path, format->extension)) continue;
    *found = format;
    if (format->write) return RYLE_OK;
    return FAIL(RYLE_UNSUPPORTED, "this build cannot write %s; install %s and build again",
                format->extension, format->package);
  }
  return FAIL(RYLE_INVALID, "the name %s tells no image format; end it in .png, .fits or .npy",
              path);
}

ryle_status ryle_image_check_path(const char *path) {
  const image_format *format;
  return find_format(path, &format);
}

ryle_status ryle_image_write(const char *path, bool replace, const ryle_image *image,
                             const ryle_peak *peaks, int64_t peak_count) {
  const image_format *format;
  TRY(find_format(path, &format));
  image_file file = {
      .path = path, .replace = replace, .peaks = peaks, .peak_count = peaks ? peak_count : 0};
  TRY(take_struct("image", image, &file.image, sizeof file.image));
  TRY(check_given("values", file.image.values));
  TRY(check_range("pixels", file.image.pixels, 1, RYLE_IMAGE_MAX_PIXELS));
  if (!(file.image.step > 0 && file.image.step <= 2))
    return FAIL(RYLE_INVALID, "step is %g; it must be above 0 and at most 2", file.image.step);
  return format->write(&file);
}
