/* Smooth lines, circles and lettering on an RGB picture. x runs right and y down, in pixels. */
#ifndef RYLE_FORMATS_IMAGE_CANVAS_H
#define RYLE_FORMATS_IMAGE_CANVAS_H

#include <stdint.h>

enum { CANVAS_WIDTH = 1100, CANVAS_HEIGHT = 960 };

typedef struct {
  uint8_t red, green, blue;
} colour;

typedef struct {
  colour pixels[CANVAS_HEIGHT][CANVAS_WIDTH];
} canvas;

typedef struct {
  double x, y;
} point;

typedef enum { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT } alignment;

#define CANVAS_BACKGROUND ((colour){14, 16, 24})

colour mix_colours(colour from, colour to, double share);

/* `place` runs from 0 at the first stop to 1 at the last, and is clamped; a NaN counts as 0. */
colour colour_on_scale(const colour *stops, int count, double place);

/* From black to pale yellow. Lightness rises steadily, so the scale also reads in grey. */
colour heat_colour(double place);

/* 1, 2 or 5 times a power of ten, which cuts the span into about five parts. */
double tick_step(double span);

/* These draw in white, with an opacity from 0 to 1. */
void draw_line(canvas *picture, point from, point to, double opacity);
void draw_circle(canvas *picture, point centre, double radius, double opacity);

/* `at` is halfway up a digit. The lettering has only the characters that the picture needs. */
void draw_text(canvas *picture, point at, alignment align, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
