#include "cases/samples.h"

#include "core/arguments.h"

#include <stdlib.h>

float nearest_value(ryle_format format, float value) {
  uint32_t code = 0;
  ryle_encode(format, &value, 0, 1, &code);
  ryle_decode(format, &code, 0, 1, &value);
  return value;
}

bool is_floating_point(ryle_type type) {
  int real = (int)type & ~RYLE_COMPLEX;
  return real >= RYLE_E2M1 && real <= RYLE_F32;
}

ryle_status resolve_padded(ryle_layout *layout, ryle_type type, ryle_shape shape, int64_t padding) {
  TRY(check_range("pad", padding, 0, 1 << 20));
  TRY(ryle_layout_resolve(layout, type, shape, NULL));
  if (layout->rank < 2) return RYLE_OK;
  ryle_dimension *slowest = layout->dimensions;
  slowest[1].stride += padding;
  slowest[0].stride = slowest[1].stride * slowest[1].length + padding;
  return RYLE_OK;
}

int64_t *axis_offsets(const ryle_layout *layout, ryle_axis axis, int64_t count) {
  int64_t *offsets = malloc((size_t)count * sizeof *offsets);
  for (int64_t i = 0; offsets && i < count; i++) offsets[i] = ryle_layout_offset(layout, axis, i);
  return offsets;
}
