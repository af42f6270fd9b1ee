/* The transform as the matrix product that every fast variant forms:
 *
 *   sum[row][column] = the sum over terms of value[row][term] phasor(term, column)
 *
 * With a list, a row is a transform of the batch, the terms are its inputs and the columns its
 * outputs. A grid is cut into lines of `width` frequencies. A frequency is then its line's start
 * plus a place in the line, so its phasor is a product of two, and each line gets a row:
 *
 *   forward   the columns are the places in a line; the line's phasor multiplies the values
 *   adjoint   the terms are those places; the line's phasor multiplies the sum, and lines add up
 *
 * That leaves far fewer phasors to make than multiplications. */
#ifndef RYLE_NUDFT_PRODUCT_ABI_H
#define RYLE_NUDFT_PRODUCT_ABI_H

#include "core/codec.h"

/* A double from 2^29 to 2^30 has steps of 2^-23. A phase that is added to this number therefore
 * leaves its fraction of a turn, plus a half, in the low 23 bits: the fraction bits of a float. */
#define PHASE_ANCHOR (0x1.8p29 + 0.5)
enum { FRACTION_MASK = 0x7fffff, FLOAT_ONE_BITS = 0x3f800000 };

/* Terms that are summed as floats before they are added to doubles. */
enum { FP32_RUN_TERMS = 256 };

/* The pointers are device memory. */
typedef struct {
  const double *points, *frequencies; /* the latter is NULL for a grid */
  const float *input;
  float *output;
  double first[3], step[3];
  int counts[3];
  int dimensions, adjoint, add;
  int point_count, frequency_count;
  int inputs, outputs; /* values of one transform in the buffers */
  int width, lines;    /* of a list: its length, and 1 */
  int batch, rows, terms, columns;
} nudft_product;

typedef struct {
  double at[3];
} nudft_place;

/* `dimensions` is an argument so that kernels can make it a constant. */
CODEC_FUNCTION nudft_place listed_place(const double *list, int dimensions, int index) {
  nudft_place place = {{0, 0, 0}};
  for (int d = 0; d < dimensions; d++) place.at[d] = list[(long long)index * dimensions + d];
  return place;
}

/* A frequency, with the sign of the direction. `from_first` leaves out the grid's first one. */
CODEC_FUNCTION nudft_place frequency_place(const nudft_product *product, int dimensions, int index,
                                           int from_first) {
  nudft_place place = {{0, 0, 0}};
  for (int d = dimensions - 1; d >= 0; d--) {
    if (product->frequencies) {
      place.at[d] = product->frequencies[(long long)index * dimensions + d];
    } else {
      place.at[d] = product->step[d] * (d ? index % product->counts[d] : index);
      if (!from_first) place.at[d] += product->first[d];
      index /= product->counts[d];
    }
    if (!product->adjoint) place.at[d] = -place.at[d];
  }
  return place;
}

/* Indices past the end, which pad a tile, repeat the last. */
CODEC_FUNCTION nudft_place term_place(const nudft_product *product, int dimensions, int term) {
  if (term >= product->terms) term = product->terms - 1;
  return product->adjoint ? frequency_place(product, dimensions, term, 0)
                          : listed_place(product->points, dimensions, term);
}

CODEC_FUNCTION nudft_place column_place(const nudft_product *product, int dimensions, int column) {
  if (column >= product->columns) column = product->columns - 1;
  return product->adjoint ? listed_place(product->points, dimensions, column)
                          : frequency_place(product, dimensions, column, 0);
}

CODEC_FUNCTION nudft_place line_place(const nudft_product *product, int dimensions, int row) {
  return frequency_place(product, dimensions, row % product->lines * product->width, 1);
}

/* A row's values in the input or the output. The last line of a grid may be short. */
typedef struct {
  long long start;
  int count;
} nudft_span;

CODEC_FUNCTION nudft_span line_span(const nudft_product *product, int row) {
  int first = row % product->lines * product->width, left = product->frequency_count - first;
  nudft_span span = {(long long)(row / product->lines) * product->frequency_count + first,
                     left < product->width ? left : product->width};
  return span;
}

CODEC_FUNCTION nudft_span input_span(const nudft_product *product, int row) {
  nudft_span span = {(long long)(row / product->lines) * product->inputs, product->terms};
  return product->adjoint ? line_span(product, row) : span;
}

/* In the adjoint, all lines of a transform have the same. */
CODEC_FUNCTION nudft_span output_span(const nudft_product *product, int row) {
  nudft_span span = {(long long)(row / product->lines) * product->outputs, product->columns};
  return product->adjoint ? span : line_span(product, row);
}

/* The largest magnitude on an axis of the grid. */
CODEC_FUNCTION double grid_extent(const nudft_product *product, int d) {
  double first = product->first[d], last = first + product->step[d] * (product->counts[d] - 1);
  first = first < 0 ? -first : first;
  last = last < 0 ? -last : last;
  return first > last ? first : last;
}

#endif
