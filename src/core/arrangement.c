#include "core/arrangement.h"

/* 0 if the stride varies, or is no whole number of bytes. */
static int64_t stride_bytes(const sample_buffer *samples, ryle_axis axis, int64_t length) {
  int64_t bits = constant_stride(samples, axis) * samples->format.bits;
  return length == 1 ? 16 : bits % 8 ? 0 : bits / 8;
}

static bool is_aligned(int64_t stride) { return stride && stride % 16 == 0; }

/* Whether neighbours along an axis lie so many samples apart. */
static bool steps_by(const sample_buffer *samples, ryle_axis axis, int64_t length, int64_t step) {
  return length == 1 || constant_stride(samples, axis) == 2 * step;
}

static bool find_kind(const sample_buffer *samples, sample_arrangement *found) {
  const ryle_shape *shape = &samples->shape;
  int64_t pols = shape->polarizations, inputs = shape->receivers * pols;
  int bits = samples->format.bits;
  bool pols_adjoin = steps_by(samples, RYLE_POL, pols, 1);
  if (is_aligned(found->receiver) && is_aligned(found->channel) &&
      shape->times * pols * bits / 4 <= MOST_ARRANGED_ROW_BYTES) {
    found->kind = ARRANGED_TIMES;
    if (steps_by(samples, RYLE_TIME, shape->times, 1) && is_aligned(found->pol)) return true;
    found->kind = ARRANGED_TIME_POLS;
    if (steps_by(samples, RYLE_TIME, shape->times, 2) && pols == 2 && pols_adjoin) return true;
  }
  if (!is_aligned(found->time)) return false;
  found->kind = ARRANGED_INPUTS;
  if (pols_adjoin && steps_by(samples, RYLE_RECEIVER, shape->receivers, pols))
    return is_aligned(found->channel) ||
           (found->channel && steps_by(samples, RYLE_CHANNEL, shape->channels, inputs) &&
            shape->channels * found->channel <= MOST_ARRANGED_ROW_BYTES);
  found->kind = ARRANGED_RECEIVERS;
  return steps_by(samples, RYLE_RECEIVER, shape->receivers, 1) && is_aligned(found->pol) &&
         is_aligned(found->channel);
}

bool find_arrangement(const sample_buffer *samples, sample_arrangement *found) {
  const ryle_shape *shape = &samples->shape;
  *found = (sample_arrangement){
      .kind = ARRANGED_BLOCKS,
      .pol = stride_bytes(samples, RYLE_POL, shape->polarizations),
      .receiver = stride_bytes(samples, RYLE_RECEIVER, shape->receivers),
      .channel = stride_bytes(samples, RYLE_CHANNEL, shape->channels),
      .time = stride_bytes(samples, RYLE_TIME, shape->times),
  };
  /* Otherwise the last piece would reach past the buffer. */
  if (!has_paired_parts(samples) || samples->bytes % 16) return false;
  if (!is_blocked(samples)) return find_kind(samples, found);
  int bits = samples->format.bits, block = 128 / bits;
  found->time = shape->times > block ? axis_offset(samples, RYLE_TIME, block) * bits / 8 : 16;
  return true;
}
