/* Batches of transforms in single precision, by cuFFT, which is opened on first use. */
#ifndef RYLE_DEVICE_CUFFT_H
#define RYLE_DEVICE_CUFFT_H

#include "device/device.h"

typedef struct cufft_plan cufft_plan;

/* NULL, or a phrase that completes "it needs ...". */
const char *cufft_lacks(const ryle_device *device);

/* Rows lie one after another. A real one of `length` values gives length / 2 + 1 bins. */
ryle_status cufft_create(ryle_device *device, int length, bool real, int64_t rows,
                         cufft_plan **plan, int64_t *work_bytes);
void cufft_destroy(cufft_plan *plan);

ryle_status cufft_forward(const cufft_plan *plan, ryle_stream stream, void *rows, void *bins);

/* In place, by a complex plan, and not normalised. */
ryle_status cufft_inverse(const cufft_plan *plan, ryle_stream stream, void *rows);

#endif
