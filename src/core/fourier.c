#include "core/fourier.h"

void plain_transform(const double complex *x, int64_t n, int64_t stride,
                     const double complex *roots, double complex *bins) {
  if (n % 2) {
    for (int64_t k = 0; k < n; k++) {
      bins[k] = 0;
      for (int64_t j = 0; j < n; j++) bins[k] += x[j * stride] * roots[j * k % n * stride];
    }
    return;
  }
  plain_transform(x, n / 2, 2 * stride, roots, bins);
  plain_transform(x + stride, n / 2, 2 * stride, roots, bins + n / 2);
  for (int64_t k = 0; k < n / 2; k++) {
    double complex even = bins[k], odd = bins[k + n / 2] * roots[k * stride];
    bins[k] = even + odd;
    bins[k + n / 2] = even - odd;
  }
}
