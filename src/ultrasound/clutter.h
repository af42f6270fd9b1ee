/* The polynomial regression filter: it subtracts each sample's least-squares polynomial in time. */
#ifndef RYLE_ULTRASOUND_CLUTTER_H
#define RYLE_ULTRASOUND_CLUTTER_H

#include <stdint.h>

enum { CLUTTER_MOST_WIDTH = 256 };

/* Orthonormal polynomials as [order + 1][frames]. There must be more frames than the order. */
void make_clutter_basis(int64_t order, int64_t frames, double *basis);

/* Filters `width` floats of each frame in place. Frames lie `stride` floats apart. */
void remove_clutter(const double *basis, int64_t order, int64_t frames, float *values,
                    int64_t width, int64_t stride);

#endif
