/* Sample formats, against the definitions of their codes. */
#include "core/integers.h"
#include "support.h"

#include <math.h>

#define H 3.316505f

/* One code, alone in the low bits of a little-endian word. */
static float decoded(ryle_format format, uint32_t code) {
  float value;
  assert_ok(ryle_decode(format, &code, 0, 1, &value));
  return value;
}

static uint32_t encoded(ryle_format format, float value) {
  uint32_t code = 0;
  assert_ok(ryle_encode(format, &value, 0, 1, &code));
  return code;
}

static void check_code(ryle_format format, uint32_t code, float expected) {
  float value = decoded(format, code);
  require(isnan(expected) ? isnan(value) : value == expected, "%s %s: code %u is %g, not %g",
          ryle_type_name(format.type), ryle_encoding_name(format.encoding), code, value, expected);
  if (isfinite(expected))
    require(decoded(format, encoded(format, expected)) == expected, "%s %s: %g does not come back",
            ryle_type_name(format.type), ryle_encoding_name(format.encoding), expected);
}

static void narrow_codes_have_their_tabled_levels(void **state) {
  static const struct {
    ryle_encoding encoding;
    float one_bit[2], two_bits[4];
  } tables[] = {
      {RYLE_ENCODING_DEFAULT, {-1, 1}, {-H, -1, 1, H}},
      {RYLE_TWOS_COMPLEMENT, {1, -1}, {0, 1, -2, -1}},
      {RYLE_OFFSET, {-1, 1}, {-H, -1, 1, H}},
      {RYLE_HALF_OFFSET, {-.5f, .5f}, {-1.5f, -.5f, .5f, 1.5f}},
      {RYLE_SIGN_MAGNITUDE, {1, -1}, {1, H, -1, -H}},
      {RYLE_MARK5B, {1, -1}, {-H, 1, -1, H}},
  };
  for (int i = 0; i < COUNT_OF(tables); i++)
    for (uint32_t code = 0; code < 4; code++) {
      check_code((ryle_format){RYLE_I1, tables[i].encoding, 0}, code % 2,
                 tables[i].one_bit[code % 2]);
      check_code((ryle_format){RYLE_I2, tables[i].encoding, 0}, code, tables[i].two_bits[code]);
    }
}

static void every_wider_integer_code_has_its_value(void **state) {
  const ryle_type types[] = {RYLE_I4, RYLE_I8, RYLE_I10, RYLE_I12, RYLE_I16};
  const int halves[] = {8, 128, 512, 2048, 32768};
  for (int i = 0; i < COUNT_OF(types); i++)
    for (int half = halves[i], code = 0; code < 2 * half; code++) {
      check_code((ryle_format){types[i], 0, 0}, code,
                 (float)(code < half ? code : code - 2 * half));
      check_code((ryle_format){types[i], RYLE_OFFSET, 0}, code, (float)(code - half));
      check_code((ryle_format){types[i], RYLE_HALF_OFFSET, 0}, code, (float)(code - half) + .5f);
      check_code((ryle_format){types[i], RYLE_SIGN_MAGNITUDE, 0}, code,
                 (float)(code < half ? code : half - code));
    }
  for (int code = 0; code < 256; code++)
    check_code((ryle_format){RYLE_U8, 0, 0}, code, (float)code - 127.5f);
}

/* IEEE 754's half, bfloat16, and the Open Compute Project's 8 and 4-bit formats. */
static const struct small_float {
  ryle_type type;
  int fraction_bits, bias;
  uint32_t sign, largest_code;
  float largest;
  bool has_infinity;
} small_floats[] = {
    {RYLE_E2M1, 1, 1, 0x8, 0x7, 6, false},
    {RYLE_E4M3, 3, 7, 0x80, 0x7e, 448, false},
    {RYLE_E5M2, 2, 15, 0x80, 0x7b, 57344, true},
    {RYLE_F16, 10, 15, 0x8000, 0x7bff, 65504, true},
    {RYLE_BF16, 7, 127, 0x8000, 0x7f7f, 3.38953139e38f, true},
};

static float magnitude_of(const struct small_float *kind, uint32_t code) {
  if (code > kind->largest_code)
    return kind->has_infinity && code == kind->largest_code + 1 ? INFINITY : NAN;
  int exponent = (int)(code >> kind->fraction_bits);
  double fraction = ldexp(code % (1u << kind->fraction_bits), -kind->fraction_bits);
  return (float)(exponent ? ldexp(1 + fraction, exponent - kind->bias)
                          : ldexp(fraction, 1 - kind->bias));
}

static void every_small_float_code_has_its_value(void **state) {
  for (int i = 0; i < COUNT_OF(small_floats); i++) {
    const struct small_float *kind = &small_floats[i];
    ryle_format format = {.type = kind->type};
    check_code(format, kind->largest_code, kind->largest);
    for (uint32_t code = 0; code < kind->sign; code++) {
      check_code(format, code, magnitude_of(kind, code));
      check_code(format, code | kind->sign, -magnitude_of(kind, code));
    }
  }
  check_code((ryle_format){.type = RYLE_F32}, 0xc0490fdb, -3.14159274f);
}

static void floats_round_to_the_nearest_code_with_ties_to_even(void **state) {
  for (int i = 0; i < COUNT_OF(small_floats); i++) {
    const struct small_float *kind = &small_floats[i];
    ryle_format format = {.type = kind->type};
    for (uint32_t code = 0; code < kind->largest_code; code++) {
      float tie = (float)(((double)magnitude_of(kind, code) + magnitude_of(kind, code + 1)) / 2);
      assert_int_equal(encoded(format, nextafterf(tie, 0)), code);
      assert_int_equal(encoded(format, tie), code + code % 2);
      assert_int_equal(encoded(format, nextafterf(tie, INFINITY)), code + 1);
    }
    assert_int_equal(encoded(format, INFINITY), kind->largest_code);
    assert_int_equal(encoded(format, -INFINITY), kind->sign | kind->largest_code);
    if (kind->type != RYLE_E2M1) assert_true(isnan(decoded(format, encoded(format, NAN))));
  }
}

static void integers_round_and_saturate(void **state) {
  static const struct {
    ryle_format format;
    float given, stored;
  } cases[] = {
      {{RYLE_I8, 0, 0}, 2.5f, 2},        {{RYLE_I8, 0, 0}, -3.5f, -4},
      {{RYLE_I8, 0, 0}, 127.6f, 127},    {{RYLE_I8, 0, 0}, -1e30f, -128},
      {{RYLE_I8, 0, 0}, NAN, 0},         {{RYLE_I16, 0, 0}, INFINITY, 32767},
      {{RYLE_U8, 0, 0}, 0.9f, .5f},      {{RYLE_U8, 0, 0}, -0.1f, -.5f},
      {{RYLE_U8, 0, 0}, 300, 127.5f},    {{RYLE_U8, 0, 0}, -300, -127.5f},
      {{RYLE_I2, 0, 0}, 2.1f, 1},        {{RYLE_I2, 0, 0}, 2.2f, H},
      {{RYLE_I2, 0, 0}, -1e30f, -H},     {{RYLE_I1, 0, 0}, -1e-3f, -1},
      {{RYLE_I1, 0, 0}, -1e-12f, -1},    {{RYLE_I2, 0, 0}, -1e-12f, -1},
      {{RYLE_I4, RYLE_OFFSET, 0}, 9, 7}, {{RYLE_I4, RYLE_SIGN_MAGNITUDE, 0}, -9, -7},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    float stored = decoded(cases[i].format, encoded(cases[i].format, cases[i].given));
    require(stored == cases[i].stored, "case %d: %g became %g", i, cases[i].given, stored);
  }
}

static void values_lie_in_bytes_as_the_order_says(void **state) {
  static const struct {
    ryle_format format;
    int count;
    float values[8];
    uint8_t bytes[8];
  } cases[] = {
      {{RYLE_I1, 0, 0}, 8, {1, 1, -1, 1, -1, -1, -1, -1}, {0x0b}},
      {{RYLE_I1, 0, RYLE_MSB_FIRST}, 8, {1, 1, -1, 1, -1, -1, -1, -1}, {0xd0}},
      {{RYLE_I2, 0, 0}, 4, {-H, -1, 1, H}, {0xe4}},
      {{RYLE_I2, 0, RYLE_MSB_FIRST}, 4, {-H, -1, 1, H}, {0x1b}},
      {{RYLE_CI4, 0, 0}, 2, {1, -2}, {0xe1}},
      {{RYLE_CI4, 0, RYLE_IMAG_FIRST}, 2, {1, -2}, {0xe1}},
      {{RYLE_CI4, RYLE_OFFSET, RYLE_MSB_FIRST}, 2, {1, -2}, {0x96}},
      {{RYLE_I8, 0, RYLE_MSB_FIRST | RYLE_BIG_ENDIAN}, 2, {1, -128}, {0x01, 0x80}},
      {{RYLE_I10, 0, 0}, 4, {1, -1, 2, -512}, {0x01, 0xfc, 0x2f, 0x00, 0x80}},
      {{RYLE_I10, 0, RYLE_MSB_FIRST}, 4, {1, -1, 2, -512}, {0x00, 0x7f, 0xf0, 0x0a, 0x00}},
      {{RYLE_I12, 0, 0}, 2, {0x123, 0x456}, {0x23, 0x61, 0x45}},
      {{RYLE_I12, 0, RYLE_BIG_ENDIAN}, 2, {0x123, 0x456}, {0x12, 0x34, 0x56}},
      {{RYLE_I16, 0, RYLE_MSB_FIRST}, 1, {0x1234}, {0x34, 0x12}},
      {{RYLE_I16, 0, RYLE_BIG_ENDIAN}, 1, {0x1234}, {0x12, 0x34}},
      {{RYLE_F16, 0, RYLE_BIG_ENDIAN}, 1, {-2}, {0xc0, 0x00}},
      {{RYLE_F32, 0, RYLE_BIG_ENDIAN}, 1, {1}, {0x3f, 0x80, 0x00, 0x00}},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    float values[8] = {0};
    uint8_t bytes[8] = {0};
    /* One at a time and backwards, so that each store must keep its neighbours' bits. */
    for (int at = cases[i].count - 1; at >= 0; at--)
      assert_ok(ryle_encode(cases[i].format, &cases[i].values[at], at, 1, bytes));
    assert_memory_equal(bytes, cases[i].bytes, sizeof bytes);
    assert_ok(ryle_decode(cases[i].format, cases[i].bytes, 0, cases[i].count, values));
    assert_memory_equal(values, cases[i].values, sizeof values);
  }
}

static void names_parse_back(void **state) {
  const char *names[] = {"i1",  "i2",   "i4",   "i8",   "u8",   "i10", "i12",
                         "i16", "e2m1", "e4m3", "e5m2", "bf16", "f16", "f32"};
  const int bits[] = {1, 2, 4, 8, 8, 10, 12, 16, 4, 8, 8, 16, 16, 32};
  ryle_type type;
  for (int i = 0; i < COUNT_OF(names); i++) {
    assert_ok(ryle_type_parse(names[i], &type));
    assert_int_equal(type, RYLE_I1 + i);
    assert_string_equal(ryle_type_name(type), names[i]);
    assert_ok(ryle_type_parse(ryle_type_name(type | RYLE_COMPLEX), &type));
    assert_int_equal(type, RYLE_CI1 + i);
    assert_int_equal(ryle_type_bits(type), bits[i]);
  }
  assert_ok(ryle_type_parse("CI8", &type));
  assert_int_equal(type, RYLE_CI8);
  ryle_encoding encoding;
  assert_ok(ryle_encoding_parse("Sign-Magnitude", &encoding));
  assert_int_equal(encoding, RYLE_SIGN_MAGNITUDE);

  assert_fails(ryle_type_parse("int8", &type), RYLE_INVALID, "\"int8\"; it must be i1");
  assert_fails(ryle_type_parse("", &type), RYLE_INVALID, "it must be");
  assert_fails(ryle_encoding_parse("gray", &encoding), RYLE_INVALID, "twos-complement");
  assert_null(ryle_type_name(RYLE_COMPLEX));
  assert_null(ryle_type_name(99));
  assert_null(ryle_encoding_name(99));
}

static void only_sound_formats_resolve(void **state) {
  assert_fails(ryle_format_resolve(&(ryle_format){0}), RYLE_INVALID, "type is 0");
  assert_fails(ryle_format_resolve(&(ryle_format){RYLE_CI32, 0, 0}), RYLE_INVALID, "holds sums");
  assert_fails(ryle_format_resolve(&(ryle_format){RYLE_U8, RYLE_OFFSET, 0}), RYLE_INVALID, "none");
  assert_fails(ryle_format_resolve(&(ryle_format){RYLE_I4, RYLE_MARK5B, 0}), RYLE_INVALID,
               "1 or 2");
  assert_fails(ryle_format_resolve(&(ryle_format){RYLE_I4, 0, 8}), RYLE_INVALID, "order is 8");
  float value;
  assert_fails(ryle_decode((ryle_format){RYLE_I8, 0, 0}, "", -1, 1, &value), RYLE_INVALID, "first");

  assert_true(ryle_format_is_integer((ryle_format){RYLE_I1, 0, 0}));
  assert_true(ryle_format_is_integer((ryle_format){RYLE_I2, RYLE_TWOS_COMPLEMENT, 0}));
  assert_false(ryle_format_is_integer((ryle_format){RYLE_I2, 0, 0}));
  assert_false(ryle_format_is_integer((ryle_format){RYLE_CU8, 0, 0}));
  assert_false(ryle_format_is_integer((ryle_format){RYLE_F16, 0, 0}));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(narrow_codes_have_their_tabled_levels),
      cmocka_unit_test(every_wider_integer_code_has_its_value),
      cmocka_unit_test(every_small_float_code_has_its_value),
      cmocka_unit_test(floats_round_to_the_nearest_code_with_ties_to_even),
      cmocka_unit_test(integers_round_and_saturate),
      cmocka_unit_test(values_lie_in_bytes_as_the_order_says),
      cmocka_unit_test(names_parse_back),
      cmocka_unit_test(only_sound_formats_resolve),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
