/* One forward FFT at a time, by FFTW. Each spectrum takes the same path, and the plan comes from
 * no timing, so that results repeat. */
#ifndef RYLE_DEVICE_CPU_TRANSFORM_H
#define RYLE_DEVICE_CPU_TRANSFORM_H

#include <ryle/status.h>

typedef struct fftwf_plan_s cpu_transform;

/* NULL, or a phrase that completes "it needs ...". */
const char *transform_lacks(void);

/* Here and below, both arrays are aligned to 64 bytes. Real values give length / 2 + 1 bins. */
ryle_status transform_create(int length, bool real, float *values, float *bins,
                             cpu_transform **transform);
void transform_destroy(cpu_transform *transform);

/* It may overwrite `values`. Threads may share a transform. */
void transform_run(cpu_transform *transform, bool real, float *values, float *bins);

#endif
