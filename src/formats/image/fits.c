/* An image as FITS. Direction cosines are the SIN projection exactly.
 *
 * The file is made in memory: cfitsio would read brackets and "!" in a name as instructions. */
#include "formats/image/formats.h"

#ifdef RYLE_HAVE_CFITSIO
#include "core/error.h"
#include "formats/creator.h"

#include <fitsio.h>
#include <math.h>
#include <stdlib.h>

static const double DEGREES = 180 / M_PI;

/* After a failure, cfitsio's calls do nothing. */
typedef struct {
  fitsfile *file;
  int status;
} fits;

static void put_number(fits *out, const char *key, double value, const char *comment) {
  if (isfinite(value)) fits_write_key_dbl(out->file, key, value, -15, comment, &out->status);
}

static void put_text(fits *out, const char *key, const char *value) {
  fits_write_key_str(out->file, key, value, NULL, &out->status);
}

static void put_sky_axes(fits *out, const ryle_image *image) {
  put_text(out, "CTYPE1", "RA---SIN");
  put_text(out, "CTYPE2", "DEC--SIN");
  put_text(out, "CUNIT1", "deg");
  put_text(out, "CUNIT2", "deg");
  put_text(out, "RADESYS", image->frame);
  if (image->frame[0] == 'F') put_number(out, "EQUINOX", image->equinox, NULL);
  put_number(out, "CRVAL1", image->centre.ra * DEGREES, image->phased ? "phase centre" : "zenith");
  put_number(out, "CRVAL2", image->centre.dec * DEGREES, NULL);
  put_number(out, "LONPOLE", 180, NULL);
  if (image->rotation == 0) return;
  put_number(out, "PC1_1", cos(image->rotation), NULL); /* CDELT1 is negative, and applied last */
  put_number(out, "PC1_2", -sin(image->rotation), NULL);
  put_number(out, "PC2_1", sin(image->rotation), NULL);
  put_number(out, "PC2_2", cos(image->rotation), NULL);
}

static void put_header(fits *out, const ryle_image *image) {
  int64_t middle = image->pixels / 2;
  double step = image->step * (image->frame ? DEGREES : 1);
  put_number(out, "CRPIX1", (double)(image->pixels - middle), NULL);
  put_number(out, "CRPIX2", (double)(middle + 1), NULL);
  put_number(out, "CDELT1", -step, NULL);
  put_number(out, "CDELT2", step, NULL);
  if (image->frame) {
    put_sky_axes(out, image);
  } else {
    put_text(out, "CTYPE1", "L");
    put_text(out, "CTYPE2", "M");
  }
  put_number(out, "FREQ", image->frequency, "[Hz] centre of the band");
  put_number(out, "BANDWID", image->bandwidth, "[Hz]");
  char date[RYLE_TIME_TEXT_BYTES];
  double jd[2];
  if (ryle_time_format(image->time, 3, date) == RYLE_OK &&
      ryle_time_to_jd(image->time, jd) == RYLE_OK) {
    put_text(out, "TIMESYS", "UTC");
    put_text(out, "DATE-AVG", date);
    put_number(out, "MJD-AVG", jd[0] - 2400000.5 + jd[1], NULL);
  }
  if (image->telescope && *image->telescope) put_text(out, "TELESCOP", image->telescope);
  put_text(out, "ORIGIN", "Ryle");
  put_text(out, "CREATOR", CREATOR);
}

static void put_pixels(fits *out, const ryle_image *image) {
  float mirrored[RYLE_IMAGE_MAX_PIXELS];
  int64_t side = image->pixels;
  for (int64_t row = 0; row < side; row++) {
    for (int64_t i = 0; i < side; i++) mirrored[i] = image->values[row * side + side - 1 - i];
    fits_write_img_flt(out->file, 0, row * side + 1, side, mirrored, &out->status);
  }
}

ryle_status write_fits(const image_file *file) {
  const ryle_image *image = &file->image;
  size_t capacity = (size_t)(image->pixels * image->pixels) * sizeof(float) + 4 * 2880;
  void *memory = calloc(capacity, 1);
  if (!memory) return OUT_OF_MEMORY();
  fits out = {0};
  LONGLONG header = 0, data = 0, end = 0;
  if (!fits_create_memfile(&out.file, &memory, &capacity, 0, realloc, &out.status)) {
    fits_create_img(out.file, FLOAT_IMG, 2, (long[]){image->pixels, image->pixels}, &out.status);
    put_header(&out, image);
    put_pixels(&out, image);
    fits_get_hduaddrll(out.file, &header, &data, &end, &out.status);
    fits_close_file(out.file, &out.status);
  }
  char reason[FLEN_STATUS];
  fits_get_errstatus(out.status, reason);
  ryle_status status = out.status ? FAIL(RYLE_IO_FAILED, "cannot write %s: %s", file->path, reason)
                                  : save_bytes(file, memory, end);
  free(memory);
  return status;
}
#endif
