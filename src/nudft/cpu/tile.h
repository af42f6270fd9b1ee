/* What one thread works on, and the kernels that add a run of terms to it. */
#ifndef RYLE_NUDFT_CPU_TILE_H
#define RYLE_NUDFT_CPU_TILE_H

#include "nudft/product.h"

/* Half the longest run keeps a vector's phasors in the L1 cache. */
enum { TILE_ROWS = 96, TILE_COLUMNS = 256, TILE_TERMS = FP32_RUN_TERMS / 2 };

typedef struct {
  /* If the lines add up, all rows go to the first. */
  _Alignas(64) double sums[TILE_ROWS][2][TILE_COLUMNS];
  double column_places[3][TILE_COLUMNS];
  double term_places[3][TILE_TERMS];
  float values[TILE_ROWS][2][TILE_TERMS];
  nudft_place line_places[TILE_ROWS];
  int first_row, first_column, first_term;
  int rows, columns, terms;
} nudft_tile;

static inline bool lines_add_up(const nudft_product *product) {
  return product->adjoint && product->lines > 1;
}

/* Fills `values`, and adds to `sums`. The caller has set all else. */
typedef void tile_kernel(const nudft_product *product, nudft_tile *tile);

tile_kernel add_run_portable, add_run_avx2, add_run_avx512;

#endif
