#include "formats/image/panel.h"

#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { TICK = 6, MOST_COLUMNS = 256, MOST_TICKS = 12 };

canvas *new_canvas(void) {
  canvas *picture = malloc(sizeof *picture);
  for (int y = 0; picture && y < CANVAS_HEIGHT; y++)
    for (int x = 0; x < CANVAS_WIDTH; x++) picture->pixels[y][x] = CANVAS_BACKGROUND;
  return picture;
}

static void draw_frame(canvas *picture, panel at) {
  point corners[] = {{PANEL_LEFT - 1, at.top - 1},
                     {PANEL_LEFT + PANEL_WIDTH, at.top - 1},
                     {PANEL_LEFT + PANEL_WIDTH, at.top + at.height},
                     {PANEL_LEFT - 1, at.top + at.height}};
  for (int i = 0; i < 4; i++) draw_line(picture, corners[i], corners[(i + 1) % 4], 0.4);
}

static void draw_scale(canvas *picture, panel at, double low, double high, const char *unit) {
  double step = tick_step(high - low);
  draw_frame(picture, at);
  draw_text(picture, (point){8, at.top + 10}, ALIGN_LEFT, "%s", unit);
  for (int i = 0; i < MOST_TICKS && step > 0; i++) {
    double value = (ceil(low / step) + i) * step + 0.0;
    double y = at.top + at.height * (high - value) / (high - low);
    if (!(y >= at.top + 4)) break;
    draw_line(picture, (point){PANEL_LEFT - TICK, y}, (point){PANEL_LEFT, y}, 0.5);
    draw_text(picture, (point){PANEL_LEFT - 10, y}, ALIGN_RIGHT, "%.6g", value);
  }
}

void draw_bottom_scale(canvas *picture, panel at, double left, double right, const char *name) {
  double step = tick_step(fabs(right - left)), bottom = at.top + at.height;
  for (int i = 0; i < MOST_TICKS && step > 0; i++) {
    double value = (ceil(fmin(left, right) / step) + i) * step + 0.0;
    double x = PANEL_LEFT + PANEL_WIDTH * (value - left) / (right - left);
    if (!(x >= PANEL_LEFT - 0.5 && x <= PANEL_LEFT + PANEL_WIDTH + 0.5)) break;
    draw_line(picture, (point){x, bottom}, (point){x, bottom + TICK}, 0.5);
    if (name) draw_text(picture, (point){x, bottom + 22}, ALIGN_CENTRE, "%.8g", value);
  }
  if (name)
    draw_text(picture, (point){PANEL_LEFT + PANEL_WIDTH / 2.0, bottom + 48}, ALIGN_CENTRE, "%s",
              name);
}

void draw_curve(canvas *picture, panel at, const double *values, int64_t count, double low,
                double high, const char *unit) {
  point before = {0, 0};
  for (int64_t i = 0; i < count; i++) {
    point next = {PANEL_LEFT + PANEL_WIDTH * ((double)i + 0.5) / (double)count,
                  at.top + at.height * (high - values[i]) / (high - low)};
    if (i && isfinite(next.y + before.y)) draw_line(picture, before, next, 0.95);
    before = next;
  }
  draw_scale(picture, at, low, high, unit);
}

/* The mean of the bins in one of `columns`, so that a pixel is no noisier than it need be. */
static double cell(const row_map *map, int64_t bins, int64_t columns, int64_t row, int64_t column) {
  int64_t first = column * bins / columns, end = (column + 1) * bins / columns;
  double sum = 0;
  for (int64_t bin = first; bin < end; bin++) sum += map->values[row * bins + bin];
  return sum / (double)(end - first);
}

void draw_map(canvas *picture, panel at, const row_map *map, int64_t bins, const char *unit) {
  int64_t columns = min64(bins, MOST_COLUMNS);
  double least = 0, most = 0;
  for (int64_t i = 0; i < map->rows * columns; i++) {
    double value = cell(map, bins, columns, i / columns, i % columns);
    least = fmin(least, value);
    most = fmax(most, value);
  }
  least = fmax(least, -most / 3);
  for (int y = 0; y < at.height; y++) {
    int64_t row = (map->first < map->last ? at.height - 1 - y : y) * map->rows / at.height;
    for (int x = 0; x < PANEL_WIDTH; x++)
      picture->pixels[at.top + y][PANEL_LEFT + x] = heat_colour(
          (cell(map, bins, columns, row, x * columns / PANEL_WIDTH) - least) / (most - least));
  }
  draw_scale(picture, at, fmin(map->first, map->last), fmax(map->first, map->last), unit);
}
