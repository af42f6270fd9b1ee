/* The Fourier transform of the references: in double precision, and written to be read. */
#ifndef RYLE_CORE_FOURIER_H
#define RYLE_CORE_FOURIER_H

#include <complex.h>
#include <math.h>
#include <stdint.h>

static inline double complex turn(double turns) {
  return cexp(2 * M_PI * I * (turns - rint(turns)));
}

/* The DFT of n values that lie `stride` apart. roots[j] is exp(-2 pi i j / (n stride)), or its
 * conjugate for the inverse. It is slow if n has a large odd factor. */
void plain_transform(const double complex *x, int64_t n, int64_t stride,
                     const double complex *roots, double complex *bins);

#endif
