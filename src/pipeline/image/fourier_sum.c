/* The four pixels (+-l, +-m) share n, and their other factors differ only in the signs of sines.
 * With A + iB = V exp(-2 pi i w (n - 1)), a = 2 pi u l and b = 2 pi v m, a term is
 *
 *   A cos a cos b - A sin a sin b + B sin a cos b + B cos a sin b
 *
 * so those four products are summed over one quadrant, from tables of the two axes. An array in a
 * plane has no w, and needs four multiply-adds for four pixels. */
#include "pipeline/image/fourier_sum.h"

#include "core/error.h"
#include "core/integers.h"
#include "sky/vectors.h"

#include <math.h>
#include <stdlib.h>

enum { BATCH = 256, WIDTH = 2 * LANES };
enum { COS_COS, SIN_SIN, SIN_COS, COS_SIN, PRODUCTS };

static const double NEGLIGIBLE_TURNS = 1e-6;

typedef struct {
  float cos[WIDTH], sin[WIDTH];
} strip_phases;

struct fourier_sum {
  int64_t pixels, strips, side; /* the quadrant's side is `strips` of WIDTH pixels */
  double step;
  int held;
  fourier_term terms[BATCH];
  strip_phases *along_l, *along_m; /* [strip][term] */
  double *sums;                    /* [m][l][product] */
};

ryle_status fourier_sum_create(int64_t pixels, double step, fourier_sum **sum) {
  fourier_sum *made = *sum = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  made->pixels = pixels;
  made->step = step;
  made->strips = divide_up(pixels / 2 + 1, WIDTH);
  made->side = made->strips * WIDTH;
  made->along_l = calloc(2 * (size_t)made->strips * BATCH, sizeof(strip_phases));
  made->sums = calloc((size_t)(made->side * made->side), sizeof(double[PRODUCTS]));
  if (!made->along_l || !made->sums) return OUT_OF_MEMORY();
  made->along_m = made->along_l + made->strips * BATCH;
  return RYLE_OK;
}

void fourier_sum_destroy(fourier_sum *sum) {
  if (!sum) return;
  free(sum->along_l);
  free(sum->sums);
  free(sum);
}

/* The phases of one term at each pixel of an axis, by a recurrence in double precision. */
FOR_EACH_CPU static void tabulate(double turns, int64_t strips, strip_phases *table) {
  double real[WIDTH + 1] = {1}, imag[WIDTH + 1] = {0};
  double cosine = cos(2 * M_PI * turns), sine = sin(2 * M_PI * turns);
  for (int i = 0; i < WIDTH; i++) {
    real[i + 1] = real[i] * cosine - imag[i] * sine;
    imag[i + 1] = real[i] * sine + imag[i] * cosine;
  }
  for (int64_t strip = 0; strip < strips; strip++)
    for (int i = 0; i < WIDTH; i++) {
      table[strip * BATCH].cos[i] = (float)real[i];
      table[strip * BATCH].sin[i] = (float)imag[i];
      double turned = real[i] * real[WIDTH] - imag[i] * imag[WIDTH];
      imag[i] = real[i] * imag[WIDTH] + imag[i] * real[WIDTH];
      real[i] = turned;
    }
}

/* Taylor's series of half the angle, then doubled; good to 1e-6. */
__attribute__((always_inline)) static inline void phasor(const floats *turns, floats *cosine,
                                                         floats *sine) {
  const float rounder = 0x1.8p23f;
  floats x = (*turns - ((*turns + rounder) - rounder)) * (float)M_PI, xx = x * x;
  floats s =
      x * (1 + xx * (-1.f / 6 +
                     xx * (1.f / 120 +
                           xx * (-1.f / 5040 + xx * (1.f / 362880 + xx * (-1.f / 39916800.f))))));
  floats c =
      1 + xx * (-.5f +
                xx * (1.f / 24 + xx * (-1.f / 720 + xx * (1.f / 40320 + xx * (-1.f / 3628800)))));
  *cosine = 1 - 2 * s * s;
  *sine = 2 * s * c;
}

/* `depths` is n - 1 at each pixel of the strip, or NULL if w does not matter. */
__attribute__((always_inline)) static inline void sum_strip(const fourier_sum *sum, int64_t row,
                                                            int64_t strip, const float *depths) {
  const strip_phases *along_l = sum->along_l + strip * BATCH,
                     *along_m = sum->along_m + row / WIDTH * BATCH;
  floats totals[WIDTH / LANES][PRODUCTS] = {{{0}}};
  for (int k = 0; k < sum->held; k++) {
    const fourier_term *term = &sum->terms[k];
    float cos_b = along_m[k].cos[row % WIDTH], sin_b = along_m[k].sin[row % WIDTH];
#pragma GCC unroll 2
    for (int i = 0; i < WIDTH / LANES; i++) {
      floats real = term->real - (floats){0}, imag = term->imag - (floats){0};
      if (depths) {
        floats turns = (float)term->w * ((const floats *)depths)[i], cosine, sine;
        phasor(&turns, &cosine, &sine);
        real = term->real * cosine + term->imag * sine;
        imag = term->imag * cosine - term->real * sine;
      }
      floats cos_a = ((const floats *)along_l[k].cos)[i],
             sin_a = ((const floats *)along_l[k].sin)[i];
      totals[i][COS_COS] += real * cos_b * cos_a;
      totals[i][SIN_SIN] += real * sin_b * sin_a;
      totals[i][SIN_COS] += imag * cos_b * sin_a;
      totals[i][COS_SIN] += imag * sin_b * cos_a;
    }
  }
  double *sums = sum->sums + (row * sum->side + strip * WIDTH) * PRODUCTS;
  for (int i = 0; i < WIDTH; i++)
    for (int product = 0; product < PRODUCTS; product++)
      *sums++ += totals[i / LANES][product][i % LANES];
}

static double squared_radius(const fourier_sum *sum, int64_t column, int64_t row) {
  return (double)(column * column + row * row) * sum->step * sum->step;
}

FOR_EACH_CPU static void add_to_strip(const fourier_sum *sum, int64_t row, int64_t strip,
                                      double largest_w) {
  if (squared_radius(sum, strip * WIDTH, row) > 1) return;
  if (largest_w * squared_radius(sum, (strip + 1) * WIDTH, row) < NEGLIGIBLE_TURNS) {
    sum_strip(sum, row, strip, NULL);
    return;
  }
  float depths[WIDTH];
  for (int i = 0; i < WIDTH; i++) {
    double squared = squared_radius(sum, strip * WIDTH + i, row);
    depths[i] = (float)(squared < 1 ? -squared / (1 + sqrt(1 - squared)) : -1);
  }
  sum_strip(sum, row, strip, depths);
}

static void add_held(fourier_sum *sum) {
  double largest_w = 0;
  for (int k = 0; k < sum->held; k++) largest_w = fmax(largest_w, fabs(sum->terms[k].w));
#pragma omp parallel
  {
#pragma omp for
    for (int k = 0; k < sum->held; k++) {
      tabulate(sum->terms[k].u * sum->step, sum->strips, sum->along_l + k);
      tabulate(sum->terms[k].v * sum->step, sum->strips, sum->along_m + k);
    }
#pragma omp for collapse(2) schedule(dynamic, WIDTH)
    for (int64_t strip = 0; strip < sum->strips; strip++)
      for (int64_t row = 0; row <= sum->pixels / 2; row++) add_to_strip(sum, row, strip, largest_w);
  }
  sum->held = 0;
}

void fourier_sum_add(fourier_sum *sum, const fourier_term *term) {
  sum->terms[sum->held++] = *term;
  if (sum->held == BATCH) add_held(sum);
}

void fourier_sum_finish(fourier_sum *sum, double scale, float *image) {
  add_held(sum);
  int64_t first = -(sum->pixels / 2), end = first + sum->pixels;
  for (int64_t row = first; row < end; row++)
    for (int64_t column = first; column < end; column++) {
      const double *sums = sum->sums + (llabs(row) * sum->side + llabs(column)) * PRODUCTS;
      double east = column < 0 ? -1 : 1, north = row < 0 ? -1 : 1;
      double value = sums[COS_COS] - east * north * sums[SIN_SIN] + east * sums[SIN_COS] +
                     north * sums[COS_SIN];
      *image++ = squared_radius(sum, column, row) > 1 ? NAN : (float)(scale * value);
    }
}
