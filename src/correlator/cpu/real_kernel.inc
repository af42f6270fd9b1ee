/* The floating-point kernel, in the compiler's vector types. The file that includes it defines:
 *
 *   real           float or double
 *   VECTOR_BYTES   of a register
 *   ROWS           of a tile, which takes 4 ROWS + 3 registers
 *   TARGET         the attribute of the instruction set, or nothing
 *   KERNEL         the name of the cpu_kernel
 *
 * A chunk is short enough that floats sum 8-bit products exactly, and any others to 2e-5 at worst;
 * doubles sum 16-bit products exactly. */

enum { VECTORS = 2, LANES = VECTOR_BYTES / sizeof(real), COLUMNS = VECTORS * LANES / 2 };
enum { CHUNK_TIMES = 256 };

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

/* A panel is [time][column][part]. */
TARGET static void pack(const char *series, int64_t times, void *panel) {
  real *restrict to = panel;
  for (int64_t time = 0; time < times; time++) {
    UNROLLED for (int64_t i = 0; i < COLUMNS; i++) {
      const float *restrict x = (const float *)(series + i * SERIES_BYTES) + 2 * time;
      *to++ = x[0];
      *to++ = x[1];
    }
  }
}

/* The columns' samples times the rows' real parts, and times their imaginary parts, are summed
 * apart. That needs no shuffle in the loop. */
TARGET static void multiply_tile(const real *rows, const vector *steps, int64_t times,
                                 complex_sum *sums, int64_t stride) {
  vector tile[ROWS][2][VECTORS] = {0};
  for (int64_t time = 0; time < times; time++, steps += VECTORS) {
    UNROLLED for (int64_t j = 0; j < ROWS; j++) {
      UNROLLED for (int part = 0; part < 2; part++) {
        real factor = rows[2 * (j * CHUNK_TIMES + time) + part];
        UNROLLED for (int v = 0; v < VECTORS; v++) tile[j][part][v] += steps[v] * factor;
      }
    }
  }
  UNROLLED for (int64_t j = 0; j < ROWS; j++) {
    union {
      vector vectors[VECTORS];
      real columns[COLUMNS][2];
    } by_real = {{tile[j][0][0], tile[j][0][1]}}, by_imag = {{tile[j][1][0], tile[j][1][1]}};
    for (int i = 0; i < COLUMNS; i++) {
      sums[j * stride + i].real += by_real.columns[i][0] + by_imag.columns[i][1];
      sums[j * stride + i].imag += by_real.columns[i][1] - by_imag.columns[i][0];
    }
  }
}

TARGET static void multiply(const char *series, const void *panels, int64_t panel_count,
                            int64_t times, complex_sum *sums, int64_t stride) {
  real rows[ROWS * CHUNK_TIMES * 2];
  for (int64_t j = 0; j < ROWS; j++)
    for (int64_t k = 0; k < 2 * times; k++)
      rows[2 * j * CHUNK_TIMES + k] = ((const float *)(series + j * SERIES_BYTES))[k];
  for (int64_t p = 0; p < panel_count; p++)
    multiply_tile(rows, (const vector *)panels + p * times * VECTORS, times, sums + p * COLUMNS,
                  stride);
}

const cpu_kernel KERNEL = {
    .takes_floats = true,
    .tile_rows = ROWS,
    .tile_columns = COLUMNS,
    .chunk_times = CHUNK_TIMES,
    .packed_bytes = 2 * sizeof(real),
    .pack = pack,
    .multiply = multiply,
};
