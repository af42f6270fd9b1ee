/* Codes of up to 16 bits are looked up in a table, so that every format is about as quick. */
#include "core/converter.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

/* These take constants, and each caller gets a loop of its own. */
#define SPECIALISED static inline __attribute__((always_inline))

static size_t value_bytes(bool floats) { return floats ? sizeof(float) : sizeof(int8_t); }

/* Plain ci8. */
static void copy_samples(const converter *how, const uint8_t *samples, int64_t start,
                         const int64_t *offsets, int64_t count, char *to) {
  for (int64_t t = 0; t < count; t++) memcpy(to + 2 * t, samples + start + offsets[t], 2);
}

/* Complex 4-bit samples that are whole bytes. The table holds both parts. */
static void look_up_bytes(const converter *how, const uint8_t *samples, int64_t start,
                          const int64_t *offsets, int64_t count, char *to) {
  const char *table = how->table;
  samples += start / 2;
  if (how->to_floats)
    for (int64_t t = 0; t < count; t++)
      memcpy(to + 8 * t, table + 8L * samples[offsets[t] >> 1], 8);
  else
    for (int64_t t = 0; t < count; t++)
      memcpy(to + 2 * t, table + 2L * samples[offsets[t] >> 1], 2);
}

SPECIALISED void look_up_as(const converter *how, const uint8_t *samples, int64_t start,
                            const int64_t *offsets, int64_t count, char *to, int bits,
                            bool floats) {
  const sample_buffer *buffer = how->buffer;
  const char *table = how->table;
  const int64_t starts[2] = {start + buffer->real_offset, start + buffer->imag_offset};
  const size_t size = value_bytes(floats);
  const bool high_first = bits != 16 && buffer->format.high_first; /* the table swaps bytes */
  if (buffer->format.parts == 1) memset(to, 0, 2 * size * (size_t)count);
  for (int part = 0; part < buffer->format.parts; part++)
    for (int64_t t = 0; t < count; t++) {
      unsigned code = load_code(samples, starts[part] + offsets[t], bits, high_first);
      memcpy(to + size * (size_t)(2 * t + part), bits == 32 ? (char *)&code : table + size * code,
             size);
    }
}

static void look_up_values(const converter *how, const uint8_t *samples, int64_t start,
                           const int64_t *offsets, int64_t count, char *to) {
  int bits = how->buffer->format.bits;
  if (!how->to_floats && bits == 8)
    look_up_as(how, samples, start, offsets, count, to, 8, false);
  else if (!how->to_floats)
    look_up_as(how, samples, start, offsets, count, to, bits & 7, false);
  else if (bits == 8)
    look_up_as(how, samples, start, offsets, count, to, 8, true);
  else if (bits == 16)
    look_up_as(how, samples, start, offsets, count, to, 16, true);
  else if (bits == 32)
    look_up_as(how, samples, start, offsets, count, to, 32, true);
  else if (bits < 8)
    look_up_as(how, samples, start, offsets, count, to, bits & 7, true);
  else
    look_up_as(how, samples, start, offsets, count, to, bits, true);
}

static float table_entry(const converter *how, unsigned index) {
  const sample_buffer *buffer = how->buffer;
  const sample_format *format = &buffer->format;
  if (how->convert == look_up_bytes)
    return load_value(format, &(uint8_t){(uint8_t)(index / 2)},
                      index % 2 ? buffer->imag_offset : buffer->real_offset);
  bool swapped = format->bits == 16 && format->high_first;
  return code_value(swapped ? __builtin_bswap16((uint16_t)index) : index, format->bits,
                    format->coding);
}

static ryle_status make_table(converter *how, unsigned entries) {
  how->table = malloc(entries * value_bytes(how->to_floats));
  if (!how->table) return OUT_OF_MEMORY();
  for (unsigned i = 0; i < entries; i++)
    if (how->to_floats)
      ((float *)how->table)[i] = table_entry(how, i);
    else
      ((int8_t *)how->table)[i] = (int8_t)table_entry(how, i);
  return RYLE_OK;
}

ryle_status converter_create(const sample_buffer *buffer, bool to_floats, converter *how) {
  const sample_format *format = &buffer->format;
  *how = (converter){.buffer = buffer, .to_floats = to_floats, .convert = look_up_values};
  if (!to_floats && is_plain(buffer, RYLE_CI8)) {
    how->convert = copy_samples;
    return RYLE_OK;
  }
  if (format->bits == 4 && has_paired_parts(buffer)) {
    how->convert = look_up_bytes;
    return make_table(how, 2 * 256);
  }
  return format->bits == 32 ? RYLE_OK : make_table(how, 1u << format->bits);
}

void converter_destroy(converter *how) { free(how->table); }
