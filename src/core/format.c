/* Names and properties of sample formats. */
#include "core/format.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <float.h>
#include <math.h>
#include <strings.h>

static const struct {
  const char *complex_name; /* the real type's name starts at its second letter */
  int bits;
  int coding; /* 0 where the encoding decides */
  float largest;
} types[] = {
    [RYLE_I1] = {"ci1", 1, 0, 0},
    [RYLE_I2] = {"ci2", 2, 0, 0},
    [RYLE_I4] = {"ci4", 4, 0, 0},
    [RYLE_I8] = {"ci8", 8, 0, 0},
    [RYLE_U8] = {"cu8", 8, CODING_HALF_OFFSET, 127.5f},
    [RYLE_I10] = {"ci10", 10, 0, 0},
    [RYLE_I12] = {"ci12", 12, 0, 0},
    [RYLE_I16] = {"ci16", 16, 0, 0},
    [RYLE_E2M1] = {"ce2m1", 4, CODING_E2M1, 6},
    [RYLE_E4M3] = {"ce4m3", 8, CODING_E4M3, 448},
    [RYLE_E5M2] = {"ce5m2", 8, CODING_E5M2, 57344},
    [RYLE_BF16] = {"cbf16", 16, CODING_BF16, 0x1.fep127f},
    [RYLE_F16] = {"cf16", 16, CODING_F16, 65504},
    [RYLE_F32] = {"cf32", 32, CODING_F32, FLT_MAX},
    [RYLE_I32] = {"ci32", 32, 0, 0},
    [RYLE_I64] = {"ci64", 64, 0, 0},
    [RYLE_F64] = {"cf64", 64, 0, 0},
};

static const char *const encodings[] = {
    [RYLE_ENCODING_DEFAULT] = "default",
    [RYLE_TWOS_COMPLEMENT] = "twos-complement",
    [RYLE_OFFSET] = "offset",
    [RYLE_HALF_OFFSET] = "half-offset",
    [RYLE_SIGN_MAGNITUDE] = "sign-magnitude",
    [RYLE_MARK5B] = "mark5b",
};

_Static_assert((int)RYLE_TWOS_COMPLEMENT == CODING_TWOS_COMPLEMENT &&
                   (int)RYLE_MARK5B == CODING_MARK5B,
               "an integer type's coding is its encoding");

/* The row of `types`, or 0 for an unknown type. */
static unsigned real_type(ryle_type type) {
  unsigned real = (unsigned)type & ~(unsigned)RYLE_COMPLEX;
  return real < (unsigned)COUNT_OF(types) ? real : 0;
}

const char *ryle_type_name(ryle_type type) {
  const char *name = types[real_type(type)].complex_name;
  return name && !(type & RYLE_COMPLEX) ? name + 1 : name;
}

int ryle_type_bits(ryle_type type) { return types[real_type(type)].bits; }

const char *ryle_encoding_name(ryle_encoding encoding) {
  return (unsigned)encoding < (unsigned)COUNT_OF(encodings) ? encodings[encoding] : NULL;
}

ryle_status ryle_type_parse(const char *name, ryle_type *type) {
  TRY(check_given("name", name));
  TRY(check_given("type", type));
  bool is_complex = name[0] == 'c' || name[0] == 'C';
  for (int real = RYLE_I1; real < COUNT_OF(types); real++)
    if (!strcasecmp(name + is_complex, types[real].complex_name + 1)) {
      *type = (ryle_type)(real | (is_complex ? RYLE_COMPLEX : 0));
      return RYLE_OK;
    }
  return FAIL(RYLE_INVALID,
              "type is \"%s\"; it must be i1, i2, i4, i8, u8, i10, i12, i16, e2m1, e4m3, e5m2, "
              "bf16, f16 or f32, with c in front for complex",
              name);
}

ryle_status ryle_encoding_parse(const char *name, ryle_encoding *encoding) {
  TRY(check_given("name", name));
  TRY(check_given("encoding", encoding));
  for (int i = 0; i < COUNT_OF(encodings); i++)
    if (!strcasecmp(name, encodings[i])) {
      *encoding = (ryle_encoding)i;
      return RYLE_OK;
    }
  return FAIL(RYLE_INVALID,
              "encoding is \"%s\"; it must be twos-complement, offset, half-offset, "
              "sign-magnitude or mark5b",
              name);
}

ryle_status ryle_format_resolve(ryle_format *format) {
  TRY(check_given("format", format));
  unsigned real = real_type(format->type);
  const char *name = ryle_type_name(format->type);
  if (!real)
    return FAIL(RYLE_INVALID, "type is %d; it must be a sample type, such as RYLE_CI8",
                (int)format->type);
  if (real > RYLE_F32)
    return FAIL(RYLE_INVALID, "type is %s, which holds sums; samples go up to i16 and f32", name);
  TRY(check_range("encoding", format->encoding, 0, RYLE_MARK5B));
  TRY(check_range("order", format->order, 0, RYLE_MSB_FIRST | RYLE_BIG_ENDIAN | RYLE_IMAG_FIRST));
  if (types[real].coding && format->encoding)
    return FAIL(RYLE_INVALID, "encoding is %s, but %s takes none", encodings[format->encoding],
                name);
  if (format->encoding == RYLE_MARK5B && types[real].bits > 2)
    return FAIL(RYLE_INVALID, "encoding is mark5b, which has 1 or 2 bits, but type is %s", name);
  if (!types[real].coding && !format->encoding)
    format->encoding = types[real].bits <= 2 ? RYLE_OFFSET : RYLE_TWOS_COMPLEMENT;
  return RYLE_OK;
}

ryle_status sample_format_from(ryle_format format, sample_format *result) {
  TRY(ryle_format_resolve(&format));
  unsigned real = real_type(format.type);
  int bits = types[real].bits;
  int coding = types[real].coding ? types[real].coding : (int)format.encoding;
  unsigned high_first = (bits % 8 ? RYLE_MSB_FIRST : 0) | (bits > 8 ? RYLE_BIG_ENDIAN : 0);
  *result = (sample_format){
      .type = format.type,
      .bits = bits,
      .coding = coding,
      .parts = format.type & RYLE_COMPLEX ? 2 : 1,
      .high_first = format.order & high_first,
      .imag_first = format.type & RYLE_COMPLEX && format.order & RYLE_IMAG_FIRST,
      .integer = coding <= CODING_MARK5B && coding != CODING_HALF_OFFSET &&
                 (bits != 2 || coding == CODING_TWOS_COMPLEMENT),
      .largest = types[real].largest,
  };
  if (!types[real].coding) {
    unsigned top = 1u << (bits - 1), extremes[] = {0, top, 2 * top - 1};
    for (int i = 0; i < COUNT_OF(extremes); i++)
      result->largest = fmaxf(result->largest, fabsf(code_value(extremes[i], bits, coding)));
  }
  return RYLE_OK;
}

bool ryle_format_is_integer(ryle_format format) {
  sample_format resolved;
  return sample_format_from(format, &resolved) == RYLE_OK && resolved.integer;
}
