/* Which tensor-core type a sample format is multiplied in. */
#include "correlator/cuda/design.h"

/* Whether each sample is one little-endian, aligned word of 1, 2 or 4 bytes. */
static bool has_whole_samples(const sample_buffer *samples) {
  return has_paired_parts(samples) && (samples->format.bits == 4 || !samples->format.high_first);
}

static unsigned native_type(const sample_format *format) {
  bool signed_codes = format->coding == CODING_TWOS_COMPLEMENT;
  if (format->bits == 4 && (signed_codes || format->coding == CODING_OFFSET)) return TAKES_INT4;
  if (format->bits == 8 && signed_codes) return TAKES_INT8;
  if (format->coding == CODING_E4M3 || format->coding == CODING_E5M2) return TAKES_FLOAT8;
  return format->coding == CODING_F16 ? TAKES_HALF : 0;
}

bool choose_operand(const sample_buffer *samples, unsigned taken, operand_form *operand) {
  const sample_format *format = &samples->format;
  if (native_type(format) & taken && has_whole_samples(samples)) {
    *operand = (operand_form){.bits = format->bits,
                              .coding = format->coding,
                              .whole = format->integer,
                              .scale = 1,
                              .keeps_codes = true,
                              .parts_swapped = format->imag_first != format->high_first};
    return true;
  }
  /* Twice an fp4 value, or a narrow half-offset one, is a small whole number. */
  bool halves =
      format->bits <= 4 && (format->coding == CODING_E2M1 || format->coding == CODING_HALF_OFFSET);
  *operand =
      (operand_form){.coding = CODING_TWOS_COMPLEMENT, .whole = true, .scale = halves ? 2 : 1};
  if (format->integer && format->bits <= 4 && taken & TAKES_INT4)
    operand->bits = 4;
  else if (((format->integer && format->bits <= 8) || halves) && taken & TAKES_INT8)
    operand->bits = 8;
  /* fp16 holds these exactly, but for the outer 2-bit level, which it makes 3e-5 too small. */
  else if (!format->integer && (format->bits <= 10 || format->coding == CODING_F16) &&
           taken & TAKES_HALF)
    *operand = (operand_form){.bits = 16, .coding = CODING_F16, .scale = 1};
  return operand->bits;
}
