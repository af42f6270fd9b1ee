/* For the CPU variants: from samples of any format, at any places, to pairs of int8_t or float. */
#ifndef RYLE_CORE_CONVERTER_H
#define RYLE_CORE_CONVERTER_H

#include "core/buffer.h"

typedef struct converter converter;

struct converter {
  const sample_buffer *buffer;
  bool to_floats; /* else to int8_t, which must hold every value */
  /* Converts `count` samples, at `offsets` from `start`. Positions are in real values. */
  void (*convert)(const converter *how, const uint8_t *samples, int64_t start,
                  const int64_t *offsets, int64_t count, char *to);
  void *table;
};

ryle_status converter_create(const sample_buffer *buffer, bool to_floats, converter *how);
void converter_destroy(converter *how);

#endif
