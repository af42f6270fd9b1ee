/* Which tensor-core type a sample format is multiplied in. */
#include "correlator/cuda/design.h"

#define WHOLE .coding = CODING_TWOS_COMPLEMENT, .whole = true

/* In the order of the TAKES_ bits. */
static const operand_form forms[] = {
    {"Nibbles", 4, WHOLE, .products = 2, .run_times = INTEGER_RUN},
    {"Int4", 4, WHOLE, .planes = 2, .products = 4, .run_times = INTEGER_RUN},
    {"Int8", 8, WHOLE, .products = 2, .run_times = INTEGER_RUN},
    {"Int16", 16, WHOLE, .planes = 2, .products = 4, .run_times = (INTEGER_RUN + 1) / 4},
    {"Float8", 8, CODING_E4M3, .planes = 2, .products = 4, .run_times = FLOAT_RUN},
    {"Half", 16, CODING_F16, .products = 2, .run_times = FLOAT_RUN},
    {"Bfloat", 16, CODING_BF16, .products = 2, .run_times = FLOAT_RUN},
    {"Float", 32, CODING_F32, .planes = 2, .products = 3, .run_times = FLOAT_RUN / 3},
};

/* The types that have the format's own codes. */
static unsigned native_types(const sample_format *format) {
  bool twos = format->coding == CODING_TWOS_COMPLEMENT;
  if (format->bits == 4 && (twos || format->coding == CODING_OFFSET))
    return TAKES_NIBBLES | TAKES_INT4;
  if (format->high_first) return 0;
  switch (format->coding) {
  case CODING_E4M3:
  case CODING_E5M2: return TAKES_FLOAT8;
  case CODING_F16: return TAKES_HALF;
  case CODING_BF16: return TAKES_BFLOAT;
  case CODING_F32: return TAKES_FLOAT;
  default: return !twos ? 0 : format->bits == 8 ? TAKES_INT8 : format->bits == 16 ? TAKES_INT16 : 0;
  }
}

/* Twice an fp4 value, or a narrow half-offset one, is a small whole number. */
static bool has_halves(const sample_format *format) {
  return format->bits <= 4 &&
         (format->coding == CODING_E2M1 || format->coding == CODING_HALF_OFFSET);
}

/* The types into which the format's values can be repacked. */
static unsigned holding_types(const sample_format *format) {
  if (has_halves(format)) return TAKES_INT8 | TAKES_HALF;
  if (format->integer && format->bits <= 4) return TAKES_NIBBLES | TAKES_INT4 | TAKES_INT8;
  if (format->integer) return format->bits <= 8 ? TAKES_INT8 : TAKES_INT16;
  /* fp16 holds these exactly, but for the outer 2-bit level, which it makes 3e-5 too small. */
  return format->bits <= 10 || format->coding == CODING_F16 ? TAKES_HALF : TAKES_FLOAT;
}

bool choose_operand(const sample_buffer *samples, unsigned taken, operand_form *operand) {
  const sample_format *format = &samples->format;
  unsigned native = has_paired_parts(samples) ? native_types(format) & taken : 0;
  unsigned types = native ? native : holding_types(format) & taken;
  if (!types) return false;
  *operand = forms[__builtin_ctz(types)];
  operand->scale = has_halves(format) && operand->whole ? 2 : 1;
  if (!native) return true;
  operand->coding = format->coding;
  operand->keeps_codes = true;
  operand->parts_swapped = format->imag_first != format->high_first;
  return true;
}
