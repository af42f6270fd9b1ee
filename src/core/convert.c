/* Between codes and floats, on the host. */
#include "core/arguments.h"
#include "core/cpu_clones.h"
#include "core/format.h"

#include <math.h>

/* It compares with midpoints, since distances to -1 and +1 would lose the sign of a tiny value. */
static unsigned nearest_level(const sample_format *format, float value) {
  unsigned best = 0;
  for (unsigned code = 1; code < 1u << format->bits; code++) {
    float level = code_value(code, format->bits, format->coding);
    float rival = code_value(best, format->bits, format->coding), midpoint = (level + rival) / 2;
    if (level > rival ? value >= midpoint : value <= midpoint) best = code;
  }
  return best;
}

static unsigned nearest_integer(const sample_format *format, float value) {
  unsigned top = 1u << (format->bits - 1);
  float whole = format->coding == CODING_HALF_OFFSET ? floorf(value) : rintf(value);
  int level = isnan(value) ? 0 : (int)fminf(fmaxf(whole, -(float)top), (float)top - 1);
  switch (format->coding) {
  case CODING_TWOS_COMPLEMENT: return (unsigned)level & (2 * top - 1);
  case CODING_SIGN_MAGNITUDE:
    return level >= 0 ? (unsigned)level
                      : top | ((unsigned)-level < top ? (unsigned)-level : top - 1);
  default: return (unsigned)level + top;
  }
}

static unsigned nearest_float(const sample_format *format, float value, int fraction_bits) {
  unsigned sign = 1u << (format->bits - 1);
  if (isnan(value)) return format->coding == CODING_E2M1 ? 0 : sign - 1;
  int least_exponent = 2 - (1 << (format->bits - fraction_bits - 2));
  float magnitude = fminf(fabsf(value), format->largest);
  int exponent = ilogbf(fmaxf(magnitude, ldexpf(1, least_exponent)));
  /* The leading one, and a carry out of the fraction, both add to the exponent's field. */
  unsigned steps = (unsigned)rintf(ldexpf(magnitude, fraction_bits - exponent));
  return (signbit(value) ? sign : 0) |
         (((unsigned)(exponent - least_exponent) << fraction_bits) + steps);
}

unsigned nearest_code(const sample_format *format, float value) {
  switch (format->coding) {
  case CODING_E2M1: return nearest_float(format, value, 1);
  case CODING_E4M3: return nearest_float(format, value, 3);
  case CODING_E5M2: return nearest_float(format, value, 2);
  case CODING_BF16: return nearest_float(format, value, 7);
  case CODING_F16: return nearest_float(format, value, 10);
  case CODING_F32: {
    unsigned code;
    memcpy(&code, &value, sizeof code);
    return code;
  }
  default: return format->bits <= 2 ? nearest_level(format, value) : nearest_integer(format, value);
  }
}

void store_code(const sample_format *format, void *codes, int64_t index, unsigned code) {
  int bits = format->bits, count = (bits + 7) / 8, skipped = (int)(index * bits & 7);
  int shift = format->high_first ? 8 * count - bits - skipped : skipped;
  unsigned char *first = (unsigned char *)codes + (index * bits >> 3);
  unsigned mask = ~0u >> (32 - bits) << shift, word = code << shift;
  for (int i = 0; i < count; i++) {
    int place = 8 * (format->high_first ? count - 1 - i : i);
    first[i] = (unsigned char)((first[i] & ~(mask >> place)) | word >> place);
  }
}

/* As nearest_integer and store_code, for whole bytes, in a loop that is vectorised. */
static inline __attribute__((always_inline)) void encode_run(const float *values, int64_t count,
                                                             unsigned char *codes, int bytes,
                                                             bool floors, int bias) {
  float top = (float)(1 << (8 * bytes - 1));
  for (int64_t i = 0; i < count; i++) {
    float whole = floors ? floorf(values[i]) : rintf(values[i]);
    whole = whole != whole ? 0 : whole < -top ? -top : whole > top - 1 ? top - 1 : whole;
    unsigned code = (unsigned)((int)whole + bias);
    for (int byte = 0; byte < bytes; byte++)
      codes[bytes * i + byte] = (unsigned char)(code >> 8 * byte);
  }
}

/* Returns whether the format is one of those. */
FOR_EACH_CPU static bool encode_bytes(const sample_format *format, const float *values,
                                      int64_t first, int64_t count, unsigned char *codes) {
  bool floors = format->coding == CODING_HALF_OFFSET,
       biased = floors || format->coding == CODING_OFFSET;
  if (!biased && format->coding != CODING_TWOS_COMPLEMENT) return false;
  if (format->bits == 8)
    encode_run(values, count, codes + first, 1, floors, biased ? 1 << 7 : 0);
  else if (format->bits == 16 && !format->high_first)
    encode_run(values, count, codes + 2 * first, 2, floors, biased ? 1 << 15 : 0);
  else
    return false;
  return true;
}

static ryle_status check_conversion(const void *codes, const float *values, int64_t first,
                                    int64_t count) {
  TRY(check_given("codes", codes));
  TRY(check_given("values", values));
  TRY(check_range("first", first, 0, INT64_MAX / 128));
  return check_range("count", count, 0, INT64_MAX / 128);
}

ryle_status ryle_decode(ryle_format format, const void *codes, int64_t first, int64_t count,
                        float *values) {
  sample_format resolved;
  TRY(sample_format_from(format, &resolved));
  TRY(check_conversion(codes, values, first, count));
  for (int64_t i = 0; i < count; i++) values[i] = load_value(&resolved, codes, first + i);
  return RYLE_OK;
}

ryle_status ryle_encode(ryle_format format, const float *values, int64_t first, int64_t count,
                        void *codes) {
  sample_format resolved;
  TRY(sample_format_from(format, &resolved));
  TRY(check_conversion(codes, values, first, count));
  if (encode_bytes(&resolved, values, first, count, codes)) return RYLE_OK;
  for (int64_t i = 0; i < count; i++)
    store_code(&resolved, codes, first + i, nearest_code(&resolved, values[i]));
  return RYLE_OK;
}
