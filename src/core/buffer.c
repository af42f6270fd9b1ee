#include "core/buffer.h"

#include "core/error.h"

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

int64_t constant_stride(const sample_buffer *buffer, ryle_axis axis) {
  const ryle_shape *shape = &buffer->shape;
  const int64_t lengths[] = {shape->receivers, shape->polarizations, shape->channels, shape->times,
                             buffer->format.parts};
  int64_t stride = lengths[axis] > 1 ? axis_offset(buffer, axis, 1) : 0;
  return has_strides(buffer, axis, lengths[axis], 1, 0, stride) ? stride : 0;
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
