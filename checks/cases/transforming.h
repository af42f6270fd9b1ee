/* A Fourier transform as text, and random inputs for it. Shared by selftest and bench. */
#ifndef RYLE_CHECKS_CASES_TRANSFORMING_H
#define RYLE_CHECKS_CASES_TRANSFORMING_H

#include <ryle/nudft.h>

typedef struct {
  ryle_nudft_config config;
  ryle_grid_axis grid[3];
  int64_t turns;                        /* the largest phase in each dimension */
  int64_t frequencies, inputs, outputs; /* of one transform */
  double *points, *listed;              /* coordinates; `listed` holds a grid's too */
  float *input;
} transforming;

/* The config points into the struct, which therefore must not move. */
ryle_status read_transforming(const char *text, transforming *problem);

/* Call it once a transform has accepted the config. The transforms of a batch differ in scale by up
 * to 2^80. */
ryle_status make_transform_inputs(transforming *problem, uint64_t *random);
void free_transform_inputs(transforming *problem);

/* How far an output may lie from the exact sum of one transform's `input`. The stated bound could
 * hide a lost term in a long sum, so this is tighter: errors of independent terms add in
 * quadrature. */
double transform_tolerance(double error_bound, const float *input, int64_t count);

#endif
