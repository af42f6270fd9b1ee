#include "source/regroup.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <stdlib.h>

/* A piece's input stays in the cache while each series is taken from it. Rows are cut at whole
 * masks, of the shortest samples too. */
enum { PIECE_TIMES = 2048, MASK_TIMES = 8 * SIGN_MASK_BYTES, ALIGNMENT = 64 };

/* The bits that negate the chosen ones among a mask's values. */
static void make_mask(ryle_format format, const bool *negated, uint8_t mask[SIGN_MASK_BYTES]) {
  enum { MOST_VALUES = 8 * SIGN_MASK_BYTES };
  int count = MOST_VALUES / ryle_type_bits(format.type);
  float largest[MOST_VALUES], signs[MOST_VALUES];
  uint8_t plain[SIGN_MASK_BYTES] = {0};
  for (int i = 0; i < count; i++) {
    largest[i] = 1e30f;
    signs[i] = !negated || negated[i] ? -1e30f : 1e30f;
  }
  memset(mask, 0, SIGN_MASK_BYTES);
  ryle_encode(format, largest, 0, count, plain);
  ryle_encode(format, signs, 0, count, mask);
  for (int i = 0; i < SIGN_MASK_BYTES; i++) mask[i] ^= plain[i];
}

/* Whether the bits that negate the largest value negate the others too. */
static bool is_symmetric(ryle_format format) {
  uint8_t zeros[SIGN_MASK_BYTES] = {0}, flipped[SIGN_MASK_BYTES];
  float value, negative;
  make_mask(format, NULL, flipped);
  ryle_decode(format, zeros, 0, 1, &value);
  ryle_decode(format, flipped, 0, 1, &negative);
  return negative == -value;
}

void regroup_open(regrouper *self, const band_plan *plan, ryle_reader_info *info,
                  ryle_reader_info *own) {
  ryle_format format = info->sample_format;
  *self = (regrouper){
      .plan = plan, .recorded = format, .shape = own->shape, .flag_times = own->flag_times};
  /* Samples count from an even second, so that jobs which start apart negate the same ones. */
  ryle_time even = {.seconds = info->start.seconds - info->start.seconds % 2};
  self->position = llround(ryle_time_difference(info->start, even) * info->rate);
  int bits = ryle_type_bits(format.type);
  if (bits & (bits - 1) || (plan->negates && !is_symmetric(format))) {
    ryle_type wider = bits < 16 && ryle_format_is_integer(format) ? RYLE_I16 : RYLE_F32;
    format = (ryle_format){.type = (ryle_type)(wider | (format.type & RYLE_COMPLEX)),
                           .order = format.order & RYLE_IMAG_FIRST};
    ryle_format_resolve(&format);
  }
  self->format = info->sample_format = own->sample_format = format;
  info->bytes_per_time *= (double)ryle_type_bits(format.type) / bits;
  own->bytes_per_time *= (double)ryle_type_bits(format.type) / bits;
}

void regroup_close(regrouper *self) {
  free(self->block.samples);
  free(self->block.flags);
  free(self->widened);
  free(self->time_offsets);
  self->block = (ryle_reader_block){0};
  self->widened = self->time_offsets = NULL;
}

static int64_t count_planes(const ryle_layout *layout, ryle_type type) {
  if (!(type & RYLE_COMPLEX)) return 1;
  for (const ryle_dimension *each = layout->dimensions; each < layout->dimensions + layout->rank;
       each++)
    if (each->axis == RYLE_PART ? each->stride != 1 : each->length > 1 && each->stride % 2)
      return 2;
  return 1;
}

static void make_masks(regrouper *self) {
  bool is_complex = self->format.type & RYLE_COMPLEX, paired = is_complex && self->planes == 1;
  int imaginary = self->format.order & RYLE_IMAG_FIRST ? 0 : 1;
  for (int index = 0; index < 4 * SIGN_PATTERNS; index++) {
    int signs = index / 4, parity = index / 2 % 2, plane = index % 2;
    bool negated[8 * SIGN_MASK_BYTES];
    for (int i = 0; i < COUNT_OF(negated); i++) {
      int time = paired ? i / 2 : i, part = paired ? i % 2 : plane;
      negated[i] =
          (signs & ALTERNATED && (time + parity) % 2) != (signs & CONJUGATED && part == imaginary);
    }
    make_mask(self->format, negated, self->masks[signs][parity][plane]);
  }
}

static int64_t input_values(const regrouper *self) {
  return self->input.sample_bytes * 8 / ryle_type_bits(self->recorded.type);
}

static ryle_status allocate_input(regrouper *self) {
  int64_t bits = ryle_type_bits(self->format.type);
  size_t bytes = (size_t)round_up(self->input.sample_bytes, ALIGNMENT);
  bool widens = self->format.type != self->recorded.type;
  regroup_close(self);
  self->block.samples = aligned_alloc(ALIGNMENT, bytes);
  self->block.flags = calloc((size_t)self->input.flag_bytes, 1);
  self->time_offsets = calloc((size_t)self->row_times, sizeof *self->time_offsets);
  if (widens) self->widened = calloc((size_t)input_values(self), (size_t)bits / 8);
  if (!self->block.samples || !self->block.flags || !self->time_offsets ||
      (widens && !self->widened))
    return OUT_OF_MEMORY();
  memset(self->block.samples, 0, bytes);
  for (int64_t time = 0; time < self->input.times; time++)
    self->time_offsets[time] = bits * ryle_layout_offset(&self->input.layout, RYLE_TIME, time);
  self->time_step = self->time_offsets[1];
  for (int64_t time = 2; time < self->input.times; time++)
    if (self->time_offsets[time] != time * self->time_step) self->time_step = 0;
  return RYLE_OK;
}

ryle_status regroup_plan(regrouper *self, ryle_reader_buffer *buffer) {
  ryle_shape *shape = &self->shape;
  ryle_type type = self->format.type;
  self->input = *buffer;
  shape->times = buffer->times;
  self->row_times = round_up(shape->times, MASK_TIMES);
  self->planes = count_planes(&buffer->layout, type);
  self->item_bits = ryle_type_bits(type) * (type & RYLE_COMPLEX && self->planes == 1 ? 2 : 1);
  make_masks(self);
  TRY(allocate_input(self));
  ryle_layout *layout = &buffer->layout;
  *layout = (ryle_layout){3, {{.axis = RYLE_CHANNEL}, {.axis = RYLE_RECEIVER}, {.axis = RYLE_POL}}};
  if (self->planes == 2) layout->dimensions[layout->rank++] = (ryle_dimension){.axis = RYLE_PART};
  layout->dimensions[layout->rank++] =
      (ryle_dimension){.axis = RYLE_TIME, .length = self->row_times};
  buffer->flag_bytes =
      shape->channels * shape->receivers * shape->polarizations * (shape->times / self->flag_times);
  return ryle_layout_resolve(layout, type, *shape, &buffer->sample_bytes);
}

static void widen(regrouper *self) {
  enum { RUN = 4096 };
  int64_t count = input_values(self);
#pragma omp parallel for
  for (int64_t first = 0; first < count; first += RUN) {
    float values[RUN];
    int64_t length = min64(RUN, count - first);
    ryle_decode(self->recorded, self->block.samples, first, length, values);
    if (ryle_type_bits(self->format.type) == 32)
      memcpy((float *)self->widened + first, values, (size_t)length * sizeof *values);
    else
      for (int64_t i = 0; i < length; i++)
        ((int16_t *)self->widened)[first + i] = (int16_t)values[i];
  }
}

/* `bits` is a constant where this is inlined. `first` and the offsets are in bits. */
static inline __attribute__((always_inline)) void
copy_items(const uint8_t *restrict from, int64_t first, const int64_t *restrict offsets,
           int64_t count, int bits, bool high_first, uint8_t *restrict to) {
  if (bits >= 8) {
    for (int64_t i = 0; i < count; i++)
      memcpy(to + i * (bits / 8), from + ((first + offsets[i]) >> 3), (size_t)bits / 8);
    return;
  }
  int mirror = high_first ? 8 - bits : 0;
  for (int64_t byte = 0; byte < count * bits / 8; byte++) {
    unsigned packed = 0;
#pragma GCC unroll 8
    for (int shift = 0; shift < 8; shift += bits) {
      int64_t at = first + *offsets++;
      packed |= (from[at >> 3] >> ((at & 7) ^ mirror) & ((1u << bits) - 1)) << (shift ^ mirror);
    }
    to[byte] = (uint8_t)packed;
  }
}

/* The usual case of short samples, whose place within its byte is the same at every time. */
static inline __attribute__((always_inline)) void copy_strided(const uint8_t *restrict from,
                                                               int place, int64_t step,
                                                               int64_t count, int bits,
                                                               uint8_t *restrict to) {
  for (int64_t byte = 0; byte < count * bits / 8; byte++) {
    unsigned packed = 0, mask = ((1u << bits) - 1) << place;
#pragma GCC unroll 8
    for (int shift = 0; shift < 8; shift += bits, from += step) packed |= (*from & mask) << shift;
    to[byte] = (uint8_t)(packed >> place);
  }
}

/* Takes a piece that is evenly spaced in whole bytes, if there is a quick way. */
static bool copy_quickly(const regrouper *self, const uint8_t *from, int64_t first, int64_t count,
                         uint8_t *to) {
  int64_t step = self->time_step;
  int bits = self->item_bits, place = (int)(first % 8);
  if (step == bits && !place) {
    memcpy(to, from + first / 8, (size_t)(count * bits / 8));
    return true;
  }
  if (!step || step % 8 || self->format.order & RYLE_MSB_FIRST) return false;
  switch (bits) {
  case 1: copy_strided(from + first / 8, place, step / 8, count, 1, to); return true;
  case 2: copy_strided(from + first / 8, place, step / 8, count, 2, to); return true;
  case 4: copy_strided(from + first / 8, place, step / 8, count, 4, to); return true;
  default: return false;
  }
}

static void copy_series(const regrouper *self, int64_t first, int64_t time, int64_t count,
                        uint8_t *to) {
  const uint8_t *from = self->widened ? self->widened : self->block.samples;
  const int64_t *offsets = self->time_offsets + time;
  bool high_first = self->format.order & RYLE_MSB_FIRST;
  if (time + count <= self->input.times && copy_quickly(self, from, first + *offsets, count, to))
    return;
  switch (self->item_bits) {
  case 1: copy_items(from, first, offsets, count, 1, high_first, to); break;
  case 2: copy_items(from, first, offsets, count, 2, high_first, to); break;
  case 4: copy_items(from, first, offsets, count, 4, high_first, to); break;
  case 8: copy_items(from, first, offsets, count, 8, false, to); break;
  case 16: copy_items(from, first, offsets, count, 16, false, to); break;
  case 32: copy_items(from, first, offsets, count, 32, false, to); break;
  default: copy_items(from, first, offsets, count, 64, false, to);
  }
}

static void flip_bits(uint8_t *restrict bytes, int64_t count, const uint8_t *restrict mask) {
  for (int64_t done = 0; done < count; done += SIGN_MASK_BYTES)
    for (int i = 0; i < SIGN_MASK_BYTES; i++) bytes[done + i] ^= mask[i];
}

/* Widened integers are in two's complement, where the mask of one that is negated is -1. */
static void negate_integers(int16_t *restrict values, int64_t count, const uint8_t *mask) {
  int16_t signs[SIGN_MASK_BYTES / 2];
  memcpy(signs, mask, sizeof signs);
  for (int64_t done = 0; done < count; done += COUNT_OF(signs))
    for (int i = 0; i < COUNT_OF(signs); i++)
      values[done + i] = (int16_t)((values[done + i] ^ signs[i]) - signs[i]);
}

/* Where a series of the output, counted in [channel][receiver][pol], lies in the input. */
typedef struct {
  int64_t channel, receiver, pol;
  int signs;
} series_origin;

static series_origin origin_of(const regrouper *self, int64_t series) {
  int64_t pols = self->shape.polarizations, pol = series % pols, paired = self->plan->pols;
  int64_t channel = series / pols / self->shape.receivers;
  band_origin origin = self->plan->origins[channel * paired + pol % paired];
  return (series_origin){origin.channel, series / pols % self->shape.receivers, pol / paired,
                         origin.signs};
}

static void fill_piece(const regrouper *self, int64_t row, int64_t time, int64_t count,
                       uint8_t *samples) {
  const ryle_layout *layout = &self->input.layout;
  series_origin from = origin_of(self, row / self->planes);
  int64_t plane = row % self->planes, parity = (self->position - self->block.first_time) & 1;
  int64_t first = ryle_layout_offset(layout, RYLE_CHANNEL, from.channel) +
                  ryle_layout_offset(layout, RYLE_RECEIVER, from.receiver) +
                  ryle_layout_offset(layout, RYLE_POL, from.pol) +
                  ryle_layout_offset(layout, RYLE_PART, plane);
  uint8_t *to = samples + (row * self->row_times + time) * self->item_bits / 8;
  copy_series(self, first * ryle_type_bits(self->format.type), time, count, to);
  const uint8_t *mask = self->masks[from.signs][parity][plane];
  if (!from.signs) return;
  if (self->widened && ryle_type_bits(self->format.type) == 16)
    negate_integers((void *)to, count * self->item_bits / 16, mask);
  else
    flip_bits(to, count * self->item_bits / 8, mask);
}

void regroup_block(regrouper *self, ryle_reader_block *block, bool blank) {
  ryle_shape shape = self->shape;
  int64_t series = shape.channels * shape.receivers * shape.polarizations;
  int64_t length = shape.times / self->flag_times, pols = shape.polarizations / self->plan->pols;
  block->first_time = self->block.first_time;
  block->times = self->block.times;
  block->flagged = self->block.flagged;
  for (int64_t i = 0; block->flagged && i < series; i++) {
    series_origin from = origin_of(self, i);
    int64_t row = (from.channel * shape.receivers + from.receiver) * pols + from.pol;
    memcpy(block->flags + i * length, self->block.flags + row * length, (size_t)length);
  }
  if (block->times && !blank) {
    int64_t first = block->first_time - block->first_time % MASK_TIMES;
    int64_t end = round_up(block->first_time + block->times, MASK_TIMES);
    if (self->widened) widen(self);
#pragma omp parallel for collapse(2)
    for (int64_t time = first; time < end; time += PIECE_TIMES)
      for (int64_t row = 0; row < series * self->planes; row++)
        fill_piece(self, row, time, min64(PIECE_TIMES, end - time), block->samples);
  }
  self->position += block->times;
}
