#include "core/buffer.h"

#include "core/error.h"
#include "core/integers.h"

ryle_status sample_buffer_from(ryle_format format, ryle_shape shape, const ryle_layout *layout,
                               sample_buffer *buffer) {
  *buffer = (sample_buffer){.shape = shape};
  if (layout) buffer->layout = *layout;
  TRY(sample_format_from(format, &buffer->format));
  TRY(ryle_layout_resolve(&buffer->layout, format.type, shape, &buffer->bytes));
  int64_t second = axis_offset(buffer, RYLE_PART, 1);
  *(buffer->format.imag_first ? &buffer->real_offset : &buffer->imag_offset) = second;
  return RYLE_OK;
}

/* Whether index i of an axis lies at (i / block) * block_stride + (i % block) * stride. */
static bool has_strides(const sample_buffer *buffer, ryle_axis axis, int64_t length, int64_t block,
                        int64_t stride, int64_t block_stride) {
  if (length > block && axis_offset(buffer, axis, block) != block_stride) return false;
  int64_t index = 1; /* the offset can only break step where a dimension begins */
  for (int i = buffer->layout.rank - 1; i >= 0 && index < length; i--) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis != axis || dimension->length == 1) continue;
    if (dimension->stride != index / block * block_stride + index % block * stride) return false;
    if (index % block && block % index && block_stride != block * stride) return false;
    index *= dimension->length;
  }
  return true;
}

static int64_t axis_length(const sample_buffer *buffer, ryle_axis axis) {
  const ryle_shape *shape = &buffer->shape;
  const int64_t lengths[] = {shape->receivers, shape->polarizations, shape->channels, shape->times,
                             buffer->format.parts};
  return lengths[axis];
}

int64_t constant_stride(const sample_buffer *buffer, ryle_axis axis) {
  int64_t length = axis_length(buffer, axis),
          stride = length > 1 ? axis_offset(buffer, axis, 1) : 0;
  return has_strides(buffer, axis, length, 1, 0, stride) ? stride : 0;
}

bool is_plain(const sample_buffer *buffer, ryle_type type) {
  sample_format plain;
  return sample_format_from((ryle_format){.type = type}, &plain) == RYLE_OK &&
         buffer->format.type == type && buffer->format.coding == plain.coding &&
         !buffer->format.high_first && buffer->imag_offset == 1;
}

static ryle_dimension fastest_dimension(const sample_buffer *buffer, ryle_axis axis) {
  for (int i = buffer->layout.rank - 1; i >= 0; i--)
    if (buffer->layout.dimensions[i].axis == axis) return buffer->layout.dimensions[i];
  return (ryle_dimension){.axis = axis, .length = 1};
}

bool has_runs(const sample_buffer *buffer, ryle_axis axis, int64_t length) {
  ryle_dimension fastest = fastest_dimension(buffer, axis);
  return fastest.stride == 2 &&
         (fastest.length % length == 0 || fastest.length >= axis_length(buffer, axis));
}

/* The layout's own function divides, so it is asked only where the fastest dimension wraps. */
void find_offsets(const sample_buffer *buffer, ryle_axis axis, int64_t first, int64_t count,
                  int64_t *offsets) {
  ryle_dimension fastest = fastest_dimension(buffer, axis);
  for (int64_t i = 0; i < count;) {
    int64_t end = min64(count, i + fastest.length - (first + i) % fastest.length);
    for (int64_t offset = axis_offset(buffer, axis, first + i); i < end; i++) {
      offsets[i] = offset;
      offset += fastest.stride;
    }
  }
}

bool is_blocked(const sample_buffer *buffer) {
  const ryle_shape *shape = &buffer->shape;
  int bits = buffer->format.bits, parts = buffer->format.parts;
  int64_t block = 128 / bits, row = block * parts;
  int64_t block_stride = shape->times > block ? axis_offset(buffer, RYLE_TIME, block) : 0;
  int64_t channel_stride = shape->channels > 1 ? axis_offset(buffer, RYLE_CHANNEL, 1) : 0;
  int64_t whole_rows = axis_offset(buffer, RYLE_TIME, block - 1);
  return whole_rows == (block - 1) * parts && block_stride * bits % 128 == 0 &&
         channel_stride * bits % 128 == 0 && has_strides(buffer, RYLE_PART, parts, 1, 0, 1) &&
         has_strides(buffer, RYLE_TIME, shape->times, block, parts, block_stride) &&
         has_strides(buffer, RYLE_POL, shape->polarizations, 1, 0, row) &&
         has_strides(buffer, RYLE_RECEIVER, shape->receivers, 1, 0, row * shape->polarizations) &&
         has_strides(buffer, RYLE_CHANNEL, shape->channels, 1, 0, channel_stride);
}

bool has_paired_parts(const sample_buffer *buffer) {
  for (int i = 0; i < buffer->layout.rank; i++) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis != RYLE_PART && dimension->length > 1 && dimension->stride % 2)
      return false;
  }
  return buffer->real_offset + buffer->imag_offset == 1;
}
