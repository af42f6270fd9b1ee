/* An image as a picture: the sky from below, with axes, a colour bar and the peaks numbered. */
#include "formats/image/formats.h"

#ifdef RYLE_HAVE_PNG
#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 142, TOP = 84, SIDE = 790, BAR_LEFT = LEFT + SIDE + 46, BAR_WIDTH = 18, TICK = 6 };

static const point CENTRE = {LEFT + SIDE / 2.0, TOP + SIDE / 2.0};

typedef struct {
  canvas picture;
  const ryle_image *image;
  double field, zoom; /* half the width, and the picture's pixels for a unit of l */
  double darkest, brightest;
} drawing;

static colour colour_of(const drawing *self, double value) {
  return heat_colour((value - self->darkest) / (self->brightest - self->darkest));
}

static void choose_range(drawing *self) {
  const ryle_image *image = self->image;
  for (int64_t i = 0; i < image->pixels * image->pixels; i++) {
    self->darkest = fmin(self->darkest, image->values[i]);
    self->brightest = fmax(self->brightest, image->values[i]);
  }
  if (self->brightest <= 0) self->brightest = 1;
  self->darkest = fmax(self->darkest, -self->brightest / 4); /* so that sidelobes stay dark */
}

/* The mean of the image's pixels under a tent, which smooths when enlarging and when shrinking. */
static double sample(const drawing *self, double l, double m) {
  const ryle_image *image = self->image;
  int64_t middle = image->pixels / 2, last = image->pixels - 1;
  double x = fmin(l / image->step + (double)middle, (double)last),
         y = fmin(m / image->step + (double)middle, (double)last);
  double reach = fmax(1, 1 / (self->zoom * image->step)), sum = 0, weights = 0;
  for (int64_t row = max64(llround(ceil(y - reach)), 0); row <= min64((int64_t)(y + reach), last);
       row++)
    for (int64_t column = max64(llround(ceil(x - reach)), 0);
         column <= min64((int64_t)(x + reach), last); column++) {
      double value = image->values[row * image->pixels + column];
      double weight = (reach - fabs((double)column - x)) * (reach - fabs((double)row - y));
      if (isnan(value)) continue;
      sum += weight * value;
      weights += weight;
    }
  return weights > 0 ? sum / weights : 0;
}

static void paint_sky(drawing *self) {
  for (int y = 0; y < CANVAS_HEIGHT; y++)
    for (int x = 0; x < CANVAS_WIDTH; x++) {
      double l = (CENTRE.x - x) / self->zoom, m = (CENTRE.y - y) / self->zoom;
      bool inside =
          x >= LEFT && x <= LEFT + SIDE && y >= TOP && y <= TOP + SIDE && l * l + m * m <= 1;
      self->picture.pixels[y][x] = inside ? colour_of(self, sample(self, l, m)) : CANVAS_BACKGROUND;
    }
}

static void draw_axes(drawing *self) {
  canvas *picture = &self->picture;
  double step = tick_step(2 * self->field), bottom = TOP + SIDE + 30, left = LEFT - 30;
  int ticks = (int)(self->field / step + 1e-6);
  for (int i = -ticks; i <= ticks; i++) {
    double x = CENTRE.x - i * step * self->zoom, y = CENTRE.y - i * step * self->zoom;
    draw_line(picture, (point){x, bottom}, (point){x, bottom + TICK}, 0.5);
    draw_text(picture, (point){x, bottom + 22}, ALIGN_CENTRE, "%g", i * step);
    draw_line(picture, (point){left - TICK, y}, (point){left, y}, 0.5);
    draw_text(picture, (point){left - 10, y}, ALIGN_RIGHT, "%g", i * step);
  }
  draw_line(picture, (point){LEFT, bottom}, (point){LEFT + SIDE, bottom}, 0.5);
  draw_line(picture, (point){left, TOP}, (point){left, TOP + SIDE}, 0.5);
  draw_text(picture, (point){LEFT - 24, bottom}, ALIGN_CENTRE, "l");
  draw_text(picture, (point){left, TOP - 20}, ALIGN_CENTRE, "m");
  draw_text(picture, (point){CENTRE.x, TOP - 15}, ALIGN_CENTRE, "N");
  draw_text(picture, (point){CENTRE.x, TOP + SIDE + 15}, ALIGN_CENTRE, "S");
  draw_text(picture, (point){LEFT - 15, CENTRE.y}, ALIGN_CENTRE, "E");
  draw_text(picture, (point){LEFT + SIDE + 15, CENTRE.y}, ALIGN_CENTRE, "W");
}

static void draw_colour_bar(drawing *self) {
  double span = self->brightest - self->darkest, step = tick_step(span);
  for (int y = 0; y <= SIDE; y++)
    for (int x = 0; x < BAR_WIDTH; x++)
      self->picture.pixels[TOP + y][BAR_LEFT + x] =
          colour_of(self, self->brightest - span * y / SIDE);
  for (int i = (int)ceil(self->darkest / step); i * step <= self->brightest; i++) {
    point at = {BAR_LEFT + BAR_WIDTH, TOP + SIDE * (self->brightest - i * step) / span};
    draw_line(&self->picture, at, (point){at.x + TICK, at.y}, 0.5);
    draw_text(&self->picture, (point){at.x + 12, at.y}, ALIGN_LEFT, "%.3g", i * step);
  }
}

/* The horizon, and the elevations of 30 and 60 degrees. */
static void draw_elevations(drawing *self) {
  for (int degrees = 0; degrees < 90; degrees += 30) {
    double radius = cos(degrees * M_PI / 180);
    if (radius <= self->field + 1e-9)
      draw_circle(&self->picture, CENTRE, radius * self->zoom, degrees ? 0.14 : 0.6);
  }
}

static void draw_caption(drawing *self) {
  char date[RYLE_TIME_TEXT_BYTES];
  draw_text(&self->picture, (point){LEFT, 30}, ALIGN_LEFT, "%.6g MHz",
            self->image->frequency / 1e6);
  if (ryle_time_format(self->image->time, 0, date) == RYLE_OK)
    draw_text(&self->picture, (point){LEFT + SIDE, 30}, ALIGN_RIGHT, "%.10s %s UTC", date,
              date + 11);
}

static void draw(drawing *self, const image_file *file) {
  self->image = &file->image;
  self->field = (double)file->image.pixels * file->image.step / 2;
  self->zoom = SIDE / 2.0 / self->field;
  choose_range(self);
  paint_sky(self);
  if (!file->image.phased) draw_elevations(self);
  draw_axes(self);
  draw_colour_bar(self);
  draw_caption(self);
  for (int64_t i = 0; i < file->peak_count; i++) {
    point at = {CENTRE.x - file->peaks[i].l * self->zoom, CENTRE.y - file->peaks[i].m * self->zoom};
    draw_circle(&self->picture, at, 22, 0.75);
    draw_text(&self->picture, (point){at.x + 21, at.y - 23}, ALIGN_LEFT, "%d", (int)i + 1);
  }
}

ryle_status write_png(const image_file *file) {
  drawing *self = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  draw(self, file);
  ryle_status status = save_canvas(&self->picture, file->path, file->replace);
  free(self);
  return status;
}
#endif
