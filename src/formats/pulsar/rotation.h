/* Turns a profile by any fraction of a bin, through its Fourier transform. */
#ifndef RYLE_FORMATS_PULSAR_ROTATION_H
#define RYLE_FORMATS_PULSAR_ROTATION_H

#include <ryle/status.h>

typedef struct rotation rotation;

/* Call rotation_destroy whatever the outcome. */
ryle_status rotation_create(int64_t bins, rotation **made);
void rotation_destroy(rotation *self);

/* From now on, profiles become later by so many turns. */
void rotation_set(rotation *self, double turns);
void rotation_apply(rotation *self, float *profile);

#endif
