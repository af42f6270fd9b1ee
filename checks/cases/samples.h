/* What selftest and bench need to know of a format and a layout to make up samples. */
#ifndef RYLE_CHECKS_CASES_SAMPLES_H
#define RYLE_CHECKS_CASES_SAMPLES_H

#include <ryle/samples.h>

/* The value nearest to `value` that a valid format can hold. */
float nearest_value(ryle_format format, float value);

bool is_floating_point(ryle_type type);

/* Resolves a layout with `padding` unused values after each step of its two slowest dimensions. */
ryle_status resolve_padded(ryle_layout *layout, ryle_type type, ryle_shape shape, int64_t padding);

/* The offsets in values of the first `count` indices of an axis, to be freed; or NULL. */
int64_t *axis_offsets(const ryle_layout *layout, ryle_axis axis, int64_t count);

#endif
