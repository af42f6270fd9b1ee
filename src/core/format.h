/* A checked sample format, in the terms that kernels use. */
#ifndef RYLE_CORE_FORMAT_H
#define RYLE_CORE_FORMAT_H

#include "core/codec.h"

#include <ryle/samples.h>

typedef struct {
  ryle_type type;
  int bits;        /* of one real value */
  int coding;      /* a CODING_ constant */
  int parts;       /* 1 for real samples, 2 for complex ones */
  bool high_first; /* as load_code takes it */
  bool imag_first;
  bool integer;  /* every value is a whole number */
  float largest; /* the largest finite magnitude */
} sample_format;

ryle_status sample_format_from(ryle_format format, sample_format *result);

static inline float load_value(const sample_format *format, const void *codes, int64_t index) {
  return code_value(load_code(codes, index, format->bits, format->high_first), format->bits,
                    format->coding);
}

/* The code nearest to `value`, ties to even; it saturates at the largest finite one. */
unsigned nearest_code(const sample_format *format, float value);

/* Writes one code, and keeps the other bits of the bytes that it shares. */
void store_code(const sample_format *format, void *codes, int64_t index, unsigned code);

#endif
