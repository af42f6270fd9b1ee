#include "formats/pulsar/pulsar_png.h"

#include "core/error.h"
#include "formats/image/formats.h"

#ifdef RYLE_HAVE_PNG
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 130, WIDTH = 920, TICK = 6, MOST_COLUMNS = 256 };

typedef struct {
  int top, height;
} panel;

static const panel PROFILE = {64, 190}, BY_FREQUENCY = {274, 300}, BY_TIME = {594, 300};

static void draw_frame(canvas *picture, panel at) {
  point corners[] = {{LEFT - 1, at.top - 1},
                     {LEFT + WIDTH, at.top - 1},
                     {LEFT + WIDTH, at.top + at.height},
                     {LEFT - 1, at.top + at.height}};
  for (int i = 0; i < 4; i++) draw_line(picture, corners[i], corners[(i + 1) % 4], 0.4);
  for (int i = 0; i <= 10; i++) {
    point foot = {LEFT + WIDTH * i / 10.0, at.top + at.height};
    draw_line(picture, foot, (point){foot.x, foot.y + TICK}, 0.5);
    if (at.top == BY_TIME.top && i % 2 == 0)
      draw_text(picture, (point){foot.x, foot.y + 22}, ALIGN_CENTRE, "%g", i / 10.0);
  }
}

static void draw_scale(canvas *picture, panel at, double low, double high, const char *unit) {
  double step = tick_step(high - low);
  draw_frame(picture, at);
  draw_text(picture, (point){8, at.top + 10}, ALIGN_LEFT, "%s", unit);
  for (int i = 0; i < 12 && step > 0; i++) {
    double value = (ceil(low / step) + i) * step + 0.0;
    double y = at.top + at.height * (high - value) / (high - low);
    if (!(y >= at.top + 4)) break;
    draw_line(picture, (point){LEFT - TICK, y}, (point){LEFT, y}, 0.5);
    draw_text(picture, (point){LEFT - 10, y}, ALIGN_RIGHT, "%.6g", value);
  }
}

static void draw_profile(canvas *picture, const pulsar_picture *pulsar) {
  double least = 0, most = 0;
  for (int64_t bin = 0; bin < pulsar->bins; bin++) {
    least = fmin(least, pulsar->profile[bin]);
    most = fmax(most, pulsar->profile[bin]);
  }
  double unit = most > 0 ? most : 1, low = least / unit - 0.06, high = 1.08;
  point before = {0, 0};
  for (int64_t bin = 0; bin < pulsar->bins; bin++) {
    point at = {LEFT + WIDTH * ((double)bin + 0.5) / (double)pulsar->bins,
                PROFILE.top + PROFILE.height * (high - pulsar->profile[bin] / unit) / (high - low)};
    if (bin && isfinite(at.y + before.y)) draw_line(picture, before, at, 0.95);
    before = at;
  }
  draw_scale(picture, PROFILE, low, high, "");
}

/* The mean of the bins in one of `columns`, so that a pixel is no noisier than it need be. */
static double cell(const phase_map *map, int64_t bins, int64_t columns, int64_t row,
                   int64_t column) {
  int64_t first = column * bins / columns, end = (column + 1) * bins / columns;
  double sum = 0;
  for (int64_t bin = first; bin < end; bin++) sum += map->values[row * bins + bin];
  return sum / (double)(end - first);
}

static void draw_map(canvas *picture, panel at, const phase_map *map, int64_t bins,
                     const char *unit) {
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
    for (int x = 0; x < WIDTH; x++)
      picture->pixels[at.top + y][LEFT + x] = heat_colour(
          (cell(map, bins, columns, row, x * columns / WIDTH) - least) / (most - least));
  }
  draw_scale(picture, at, fmin(map->first, map->last), fmax(map->first, map->last), unit);
}

ryle_status write_pulsar_png(const char *path, bool replace, const pulsar_picture *pulsar) {
  canvas *picture = malloc(sizeof *picture);
  if (!picture) return OUT_OF_MEMORY();
  for (int y = 0; y < CANVAS_HEIGHT; y++)
    for (int x = 0; x < CANVAS_WIDTH; x++) picture->pixels[y][x] = CANVAS_BACKGROUND;
  draw_profile(picture, pulsar);
  draw_map(picture, BY_FREQUENCY, &pulsar->by_frequency, pulsar->bins, "MHz");
  draw_map(picture, BY_TIME, &pulsar->by_time, pulsar->bins, "s");
  draw_text(picture, (point){LEFT + WIDTH / 2.0, CANVAS_HEIGHT - 18}, ALIGN_CENTRE, "Phase");
  draw_text(picture, (point){LEFT, 30}, ALIGN_LEFT, "P %.9g ms   DM %.6g   S/N %.1f",
            1e3 * pulsar->period, pulsar->dm, pulsar->snr);
  char date[RYLE_TIME_TEXT_BYTES];
  if (ryle_time_is_known(pulsar->start) && ryle_time_format(pulsar->start, 0, date) == RYLE_OK)
    draw_text(picture, (point){LEFT + WIDTH, 30}, ALIGN_RIGHT, "%.10s %s UTC", date, date + 11);
  ryle_status status = save_canvas(picture, path, replace);
  free(picture);
  return status;
}

ryle_status check_pulsar_png(const char *path) {
  if (ryle_path_has_extension(path, ".png")) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the picture is called %s; end it in .png", path);
}

#else

ryle_status check_pulsar_png(const char *path) {
  return FAIL(RYLE_UNSUPPORTED, "this build cannot write .png; install libpng-dev and build again");
}

ryle_status write_pulsar_png(const char *path, bool replace, const pulsar_picture *pulsar) {
  return check_pulsar_png(path);
}

#endif
