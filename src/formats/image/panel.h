/* Plots on a canvas: a frame with scales, round a curve or a map. */
#ifndef RYLE_FORMATS_IMAGE_PANEL_H
#define RYLE_FORMATS_IMAGE_PANEL_H

#include "formats/image/canvas.h"

/* All panels have the same left edge and width. */
enum { PANEL_LEFT = 130, PANEL_WIDTH = 920 };

typedef struct {
  int top, height;
} panel;

/* [row][bin], in which noise has a mean of 0. The two numbers belong to the outer edges of the
 * first and of the last row. */
typedef struct {
  const double *values;
  int64_t rows;
  double first, last;
} row_map;

/* An empty one, which the caller frees; or NULL. */
canvas *new_canvas(void);

/* The values run from the left edge to the right. Those that are not finite leave a gap. */
void draw_curve(canvas *picture, panel at, const double *values, int64_t count, double low,
                double high, const char *unit);

/* The higher of the map's two numbers is at the top. */
void draw_map(canvas *picture, panel at, const row_map *map, int64_t bins, const char *unit);

/* Ticks under a panel. With a name, they are numbered. */
void draw_bottom_scale(canvas *picture, panel at, double left, double right, const char *name);

#endif
