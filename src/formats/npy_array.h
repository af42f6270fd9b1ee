/* NumPy arrays of any shape and numeric type, read from .npy files as floats.
 * Recordings that stream in time go through ryle/reader.h instead.
 *
 * libryle-io exports these for `ryle ultrasound` alone: the header is not installed. */
#ifndef RYLE_FORMATS_NPY_ARRAY_H
#define RYLE_FORMATS_NPY_ARRAY_H

#include <ryle/samples.h>

typedef struct ryle_array ryle_array;

typedef struct {
  size_t size;
  int32_t rank;
  int64_t shape[RYLE_MAX_RANK];
  bool is_complex;
} ryle_array_info;

/* Maps the file into memory, so it may be larger than that. An empty array is refused. */
RYLE_API ryle_status ryle_array_open(const char *path, ryle_array **array);
RYLE_API void ryle_array_close(ryle_array *array);
RYLE_API ryle_status ryle_array_describe(const ryle_array *array, ryle_array_info *info);

/* As numpy.transpose: axis i becomes what was axis order[i]. */
RYLE_API ryle_status ryle_array_transpose(ryle_array *array, const int32_t *order);

/* Reads `count` values from `first`, counted with the last axis fastest. `type` is RYLE_CF32 or,
 * for a real array, RYLE_F32. Unsigned integers are counted from the middle of their range. */
RYLE_API ryle_status ryle_array_read(const ryle_array *array, int64_t first, int64_t count,
                                     ryle_type type, float *values);

#endif
