/* The floating-point kernel. It follows tile.inc. */

static void expand_floats(const word32 *row, int64_t steps, word32 *forms) {
  for (int64_t step = 0; step < steps; step++) forms[step * TILE_BEAMS] = row[step];
}

/* A chunk is short enough that floats sum its 8-bit products exactly. */
INLINED void multiply_floats_as(const chunk_product *given, bool whole) {
  typedef int32_t integers __attribute__((vector_size(VECTOR_BYTES)));
  const chunk_product product = *given;
  for (int64_t time = 0; time < product.times; time += TILE_TIMES) {
    const float *w = (const float *)product.weights;
    for (int64_t tile = 0; tile < product.tiles; tile++) {
      floats y[TILE_BEAMS][2][VECTORS] = {0};
      for (int64_t step = 0; step < product.steps; step += 2, w += 2 * TILE_BEAMS) {
        const floats *real = (const floats *)&product.panel[step][time];
        const floats *imag = (const floats *)&product.panel[step + 1][time];
        EACH_SUM(b, part, v) y[b][part][v] += w[b] * (part ? imag : real)[v];
        EACH_SUM(b, part, v) {
          y[b][part][v] += (part ? real[v] : -imag[v]) * w[TILE_BEAMS + b];
        }
      }
      EACH_SUM(b, part, v) {
        words *sum = tile_sum(&product, tile, time, b, part, v);
        if (whole)
          put_whole_sum(sum, (words) __builtin_convertvector(y[b][part][v], integers), product.add);
        else if (product.add)
          *(floats *)sum += y[b][part][v];
        else
          *(floats *)sum = y[b][part][v];
      }
    }
  }
}

TARGET static void multiply_floats(const chunk_product *product) {
  multiply_floats_as(product, false);
}
