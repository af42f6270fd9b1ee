/* The CPU kernel, in the compiler's vector types. The file that includes it defines:
 *
 *   LANES       floats in a register
 *   LOW_WORDS   the even numbers below 2 LANES
 *   GROUP       rows that are summed together, in 2 GROUP + 4 registers
 *   TARGET      the attribute of the instruction set, or nothing
 *   KERNEL      the name of the tile_kernel */
#include "core/integers.h"

#include <string.h>

#define INLINE TARGET __attribute__((always_inline)) static inline
#define UNROLLED _Pragma("GCC unroll 16")

enum { INTERLEAVED = LANES == 16 ? 4 : 2 }; /* as the registers allow */

typedef float floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t words __attribute__((vector_size(4 * LANES)));
typedef double doubles __attribute__((vector_size(4 * LANES), may_alias));

typedef struct {
  floats real, imag;
} phasors;

typedef struct {
  doubles at[3][2];
} places;

INLINE places load_places(const double *first, int64_t stride) {
  places loaded;
  UNROLLED for (int d = 0; d < 3; d++) {
    loaded.at[d][0] = ((const doubles *)(first + d * stride))[0];
    loaded.at[d][1] = ((const doubles *)(first + d * stride))[1];
  }
  return loaded;
}

/* many . one, less the nearest whole number. */
INLINE floats find_turns(const places *many, const double *one, int64_t stride, int dimensions) {
  doubles low = PHASE_ANCHOR - (doubles){0}, high = low;
  UNROLLED for (int d = 0; d < dimensions; d++) {
    low += many->at[d][0] * one[d * stride];
    high += many->at[d][1] * one[d * stride];
  }
#ifdef __clang__
  words bits = __builtin_shufflevector((words)low, (words)high, LOW_WORDS);
#else
  words bits = __builtin_shuffle((words)low, (words)high, (words){LOW_WORDS});
#endif
  return (floats)((bits & FRACTION_MASK) | FLOAT_ONE_BITS) - 1.5f;
}

/* exp(2 pi i turns), by minimax polynomials that are good to 2e-6. Their steps depend on each
 * other, so those of up to INTERLEAVED vectors take turns. */
INLINE void evaluate(const floats *turns, int count, phasors *results) {
  static const float cosine[] = {0.999999222f, -19.7389825f, 64.9287258f,
                                 -85.2723861f, 58.7939815f,  -21.0766791f};
  static const float sine[] = {6.28318282f, -41.3414214f, 81.5961832f,
                               -76.580094f, 41.2053655f,  -12.2712151f};
  floats squares[INTERLEAVED];
  UNROLLED for (int i = 0; i < count; i++) {
    squares[i] = turns[i] * turns[i];
    results[i] = (phasors){cosine[5] - (floats){0}, sine[5] - (floats){0}};
  }
  UNROLLED for (int power = 4; power >= 0; power--) {
    UNROLLED for (int i = 0; i < count; i++) {
      results[i].real = results[i].real * squares[i] + cosine[power];
      results[i].imag = results[i].imag * squares[i] + sine[power];
    }
  }
  UNROLLED for (int i = 0; i < count; i++) results[i].imag *= turns[i];
}

INLINE phasors line_phasors(const places *points, const nudft_place *line) {
  floats turns = find_turns(points, line->at, 1, 3);
  phasors result;
  evaluate(&turns, 1, &result);
  return result;
}

INLINE phasors multiply(phasors a, phasors b) {
  return (phasors){a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

INLINE void stage_values(const nudft_product *product, nudft_tile *tile, int row) {
  nudft_span span = input_span(product, tile->first_row + row);
  int64_t count = max64(min64(span.count - tile->first_term, tile->terms), 0);
  const float *restrict from = product->input + 2 * (span.start + (count ? tile->first_term : 0));
  float *restrict real = tile->values[row][0], *restrict imag = tile->values[row][1];
  for (int64_t k = 0; k < count; k++) {
    real[k] = from[2 * k];
    imag[k] = from[2 * k + 1];
  }
  for (int64_t k = count; k < round_up(tile->terms, LANES); k++) real[k] = imag[k] = 0;
  if (product->adjoint || product->lines == 1) return;
  for (int k = 0; k < tile->terms; k += LANES) {
    places points = load_places(&tile->term_places[0][k], TILE_TERMS);
    phasors turned = multiply((phasors){*(floats *)(real + k), *(floats *)(imag + k)},
                              line_phasors(&points, &tile->line_places[row]));
    *(floats *)(real + k) = turned.real;
    *(floats *)(imag + k) = turned.imag;
  }
}

INLINE void deposit(const nudft_product *product, nudft_tile *tile, int row, int column,
                    phasors sum) {
  if (lines_add_up(product)) {
    places points = load_places(&tile->column_places[0][column], TILE_COLUMNS);
    sum = multiply(sum, line_phasors(&points, &tile->line_places[row]));
    row = 0;
  }
  float parts[2][LANES];
  memcpy(parts, &sum, sizeof parts);
  UNROLLED for (int part = 0; part < 2; part++) {
    double *sums = &tile->sums[row][part][column];
#pragma omp simd
    for (int i = 0; i < LANES; i++) sums[i] += parts[part][i];
  }
}

INLINE void add_term(phasors *sum, const phasors *phasor, const nudft_tile *tile, int row, int k) {
  float real = tile->values[row][0][k], imag = tile->values[row][1][k];
  sum->real = sum->real + phasor->real * real - phasor->imag * imag;
  sum->imag = sum->imag + phasor->imag * real + phasor->real * imag;
}

INLINE void sum_group(const nudft_product *product, nudft_tile *tile, const phasors *panel,
                      int first_row, int column, int rows) {
  phasors sums[GROUP];
  UNROLLED for (int r = 0; r < rows; r++) sums[r] = (phasors){{0}, {0}};
  for (int k = 0; k < tile->terms; k++) {
    UNROLLED for (int r = 0; r < rows; r++) add_term(&sums[r], &panel[k], tile, first_row + r, k);
  }
  UNROLLED for (int r = 0; r < rows; r++) deposit(product, tile, first_row + r, column, sums[r]);
}

/* An odd row is summed while the phasors are made, which hides the latency of its one sum. */
INLINE void make_panel(const nudft_product *product, nudft_tile *tile, int column, phasors *panel,
                       int dimensions) {
  places columns = load_places(&tile->column_places[0][column], TILE_COLUMNS);
  phasors sums[2] = {{{0}, {0}}, {{0}, {0}}};
  int last_row = tile->rows - 1, terms = (int)round_up(tile->terms, INTERLEAVED);
  floats turns[TILE_TERMS];
  for (int k = 0; k < terms; k++)
    turns[k] = find_turns(&columns, &tile->term_places[0][k], TILE_TERMS, dimensions);
  for (int k = 0; k < terms; k += INTERLEAVED) {
    phasors made[INTERLEAVED];
    evaluate(turns + k, INTERLEAVED, made);
    UNROLLED for (int i = 0; i < INTERLEAVED; i++) {
      add_term(&sums[i % 2], &made[i], tile, last_row, k + i);
      panel[k + i] = made[i];
    }
  }
  phasors sum = {sums[0].real + sums[1].real, sums[0].imag + sums[1].imag};
  if (tile->rows % 2) deposit(product, tile, last_row, column, sum);
}

TARGET void KERNEL(const nudft_product *product, nudft_tile *tile) {
  for (int row = 0; row < tile->rows; row++) stage_values(product, tile, row);
  for (int column = 0; column < tile->columns; column += LANES) {
    phasors panel[TILE_TERMS];
    switch (product->dimensions) {
    case 1: make_panel(product, tile, column, panel, 1); break;
    case 2: make_panel(product, tile, column, panel, 2); break;
    default: make_panel(product, tile, column, panel, 3);
    }
    int row = 0;
    for (; row + GROUP <= tile->rows; row += GROUP)
      sum_group(product, tile, panel, row, column, GROUP);
    for (; row + 4 <= tile->rows; row += 4) sum_group(product, tile, panel, row, column, 4);
    if (row + 2 <= tile->rows) sum_group(product, tile, panel, row, column, 2);
  }
}
