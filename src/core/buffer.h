/* A buffer of samples as a block sees it: format, shape and resolved layout together. */
#ifndef RYLE_CORE_BUFFER_H
#define RYLE_CORE_BUFFER_H

#include "core/format.h"

typedef struct {
  sample_format format;
  ryle_shape shape;
  ryle_layout layout;
  int64_t bytes;
  int64_t real_offset, imag_offset; /* of a sample's parts, in values; imag_first is applied */
} sample_buffer;

/* A NULL layout is the blocked one. */
ryle_status sample_buffer_from(ryle_format format, ryle_shape shape, const ryle_layout *layout,
                               sample_buffer *buffer);

/* Whether every value lies where the blocked layout has it, apart from the distances between
 * channels and between blocks of time, which need only be constant multiples of 16 bytes. */
bool is_blocked(const sample_buffer *buffer);

/* Whether the samples are complex, and each is two adjacent values at an even offset. */
bool has_paired_parts(const sample_buffer *buffer);

/* Whether the samples are of this complex type, in its default coding and order, with adjacent
 * parts. */
bool is_plain(const sample_buffer *buffer, ryle_type type);

/* Whether, along an axis, each `length` complex samples from a multiple of that lie side by side.
 */
bool has_runs(const sample_buffer *buffer, ryle_axis axis, int64_t length);

/* The axis_offset of `count` indices from `first`. */
void find_offsets(const sample_buffer *buffer, ryle_axis axis, int64_t first, int64_t count,
                  int64_t *offsets);

/* The distance in values between neighbours on an axis, or 0 if it varies or there are none. */
int64_t constant_stride(const sample_buffer *buffer, ryle_axis axis);

static inline int64_t axis_offset(const sample_buffer *buffer, ryle_axis axis, int64_t index) {
  return ryle_layout_offset(&buffer->layout, axis, index);
}

/* Where the time series of an input (receiver * polarizations + pol) starts, in values. */
static inline int64_t series_offset(const sample_buffer *buffer, int64_t channel, int64_t input) {
  return axis_offset(buffer, RYLE_CHANNEL, channel) +
         axis_offset(buffer, RYLE_RECEIVER, input / buffer->shape.polarizations) +
         axis_offset(buffer, RYLE_POL, input % buffer->shape.polarizations);
}

#endif
