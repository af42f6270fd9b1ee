#include "filter/cpu/unpack.h"

#include "core/integers.h"

#include <string.h>

/* For functions that are called with a constant width, to be compiled for each. */
#define SPECIALISED __attribute__((always_inline)) static inline

void unpacker_init(unpacker *unpack, const sample_buffer *buffer, const filter_loops *loops) {
  const sample_format *format = &buffer->format;
  *unpack = (unpacker){.buffer = buffer, .loops = loops, .run = 1};
  for (int i = buffer->layout.rank - 1; i >= 0; i--) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis != RYLE_TIME || dimension->length == 1) continue;
    if (unpack->run == 1) unpack->stride = dimension->stride;
    if (dimension->stride != unpack->run * unpack->stride) break;
    unpack->run *= dimension->length;
  }
  unpack->contiguous = unpack->stride == format->parts &&
                       buffer->real_offset + buffer->imag_offset == format->parts - 1;
  int per_byte = 8 / format->bits;
  for (int byte = 0; byte < 256; byte++)
    for (int i = 0; i < per_byte; i++)
      unpack->table[byte * per_byte + i] = load_value(format, &(uint8_t){(uint8_t)byte}, i);
}

/* Values `stride` apart go to floats `spacing` apart. */
typedef struct {
  int64_t first, stride, count, spacing;
} value_walk;

SPECIALISED void gather_width(const unpacker *unpack, const uint8_t *restrict codes,
                              value_walk walk, float *restrict values, int bits) {
  int coding = unpack->buffer->format.coding, high_first = unpack->buffer->format.high_first;
  uint64_t index = (uint64_t)walk.first, per_byte = bits <= 8 ? 8 / bits : 1;
  for (int64_t i = 0; i < walk.count; i++, index += (uint64_t)walk.stride)
    values[i * walk.spacing] =
        bits <= 8    ? unpack->table[codes[index / per_byte] * per_byte + index % per_byte]
        : high_first ? code_value(load_code(codes, (int64_t)index, bits, 1), bits, coding)
                     : code_value(load_code(codes, (int64_t)index, bits, 0), bits, coding);
}

static void gather(const unpacker *unpack, const uint8_t *codes, value_walk walk, float *values) {
  switch (unpack->buffer->format.bits) {
  case 1: gather_width(unpack, codes, walk, values, 1); break;
  case 2: gather_width(unpack, codes, walk, values, 2); break;
  case 4: gather_width(unpack, codes, walk, values, 4); break;
  case 8: gather_width(unpack, codes, walk, values, 8); break;
  case 10: gather_width(unpack, codes, walk, values, 10); break;
  case 12: gather_width(unpack, codes, walk, values, 12); break;
  case 16: gather_width(unpack, codes, walk, values, 16); break;
  default: gather_width(unpack, codes, walk, values, 32);
  }
}

SPECIALISED void expand_bytes(const unpacker *unpack, const uint8_t *codes, int64_t first,
                              int64_t count, float *values, int per_byte) {
  int64_t head = min64(round_up(first, per_byte) - first, count), i = head;
  gather(unpack, codes, (value_walk){first, 1, head, 1}, values);
  for (const uint8_t *byte = codes + (first + head) / per_byte; i + per_byte <= count;
       i += per_byte)
    memcpy(values + i, unpack->table + *byte++ * per_byte, (size_t)per_byte * sizeof *values);
  gather(unpack, codes, (value_walk){first + i, 1, count - i, 1}, values + i);
}

static void decode_consecutive(const unpacker *unpack, const uint8_t *codes, int64_t first,
                               int64_t count, float *values) {
  const sample_format *format = &unpack->buffer->format;
  int bits = format->bits;
  if (bits == 1)
    expand_bytes(unpack, codes, first, count, values, 8);
  else if (bits == 2)
    expand_bytes(unpack, codes, first, count, values, 4);
  else if (bits == 4)
    expand_bytes(unpack, codes, first, count, values, 2);
  else if (bits % 8 || !unpack->loops->decode(format, codes + first * (bits / 8), count, values))
    gather(unpack, codes, (value_walk){first, 1, count, 1}, values);
  if (!format->imag_first) return;
  for (int64_t i = 0; i < count; i += 2) {
    float imag = values[i];
    values[i] = values[i + 1];
    values[i + 1] = imag;
  }
}

void unpack_series(const unpacker *unpack, const void *samples, int64_t series, int64_t time,
                   int64_t count, float *values) {
  const sample_buffer *buffer = unpack->buffer;
  int64_t parts = buffer->format.parts;
  const int64_t part_offsets[] = {buffer->real_offset, buffer->imag_offset};
  for (int64_t end = time + count, n; time < end; time += n, values += n * parts) {
    n = min64(end - time, unpack->run - time % unpack->run);
    int64_t first = series + axis_offset(buffer, RYLE_TIME, time);
    if (unpack->contiguous)
      decode_consecutive(unpack, samples, first, n * parts, values);
    else
      for (int part = 0; part < 2 && part < parts; part++)
        gather(unpack, samples, (value_walk){first + part_offsets[part], unpack->stride, n, parts},
               values + part);
  }
}
