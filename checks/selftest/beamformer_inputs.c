/* Samples and weights for the beamformer's selftest. */
#include "cases/random.h"
#include "cases/samples.h"
#include "core/error.h"
#include "selftest/beamformer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const beam_array *array;
  operand_pattern pattern;
  int64_t times;
  uint64_t *random;
  float amplitude, lowest;
  int64_t *receiver_offsets;
  float *values; /* the whole buffer, in the order in which it is stored */
} generator;

float operand_amplitude(const beam_array *array) {
  float highest = nearest_value(array->format, 1e30f);
  if (!is_floating_point(array->format.type)) return highest + 0.49f;
  return fminf(highest, array->rounding == RYLE_CI8 ? 135 : 4); /* the first saturates at times */
}

static float random_value(const generator *from, float amplitude) {
  if (from->pattern == OPERAND_LOWEST) return from->lowest;
  if (from->pattern == OPERAND_SPARSE_EXTREMES) {
    const float extremes[] = {from->lowest, 0.0f, -0.0f, -1e-30f};
    /* One huge float would hide the errors of all that it is added to. */
    int64_t pick = random_below(from->random, from->lowest < -200 ? 4000 : 200);
    if (pick < COUNT_OF(extremes)) return extremes[pick];
  }
  return random_between(from->random, -amplitude, amplitude);
}

/* Float rows differ in scale, so that an error in a weak one cannot hide behind a strong one. */
static float row_amplitude(const generator *from, int64_t time) {
  bool scaled = is_floating_point(from->array->format.type) && from->array->rounding != RYLE_CI8;
  return scaled && time % 5 == 3 && from->amplitude == 4 ? 0x1p-5f : from->amplitude;
}

/* Fills the values or, with `magnitudes`, reads them back. */
static void visit_rows(const generator *from, float *magnitudes) {
  const ryle_shape *shape = &from->array->shape;
  for (int64_t row = 0; row < shape->channels * shape->polarizations * shape->times; row++) {
    int64_t time = row % shape->times, series = row / shape->times, first[2];
    if (time >= from->times) continue;
    locate_element(from->array, series / shape->polarizations, series % shape->polarizations, time,
                   0, first);
    for (int64_t r = 0; r < shape->receivers; r++) {
      float *at = from->values + from->receiver_offsets[r];
      if (magnitudes)
        magnitudes[row * shape->receivers + r] =
            hypotf(at[first[0]], first[1] < 0 ? 0 : at[first[1]]);
      else
        for (int part = 0; part < 2 && first[part] >= 0; part++)
          at[first[part]] = random_value(from, row_amplitude(from, time));
    }
  }
}

static ryle_status generate(const generator *from, int64_t count, const test_operand *operand) {
  if (!from->receiver_offsets || !from->values) return OUT_OF_MEMORY();
  ryle_format format = from->array->format;
  bool has_nan = isnan(nearest_value(format, NAN));
  for (int64_t i = 0; i < count; i++)
    from->values[i] = has_nan ? NAN : random_between(from->random, from->lowest, -from->lowest);
  visit_rows(from, NULL);
  memset(operand->codes, 0, (size_t)operand->bytes);
  TRY(ryle_encode(format, from->values, 0, count, operand->codes));
  TRY(ryle_decode(format, operand->codes, 0, count, from->values));
  round_operand(from->array, from->values, count);
  visit_rows(from, operand->magnitudes);
  return RYLE_OK;
}

ryle_status make_operand(const beam_array *array, operand_pattern pattern, int64_t times,
                         uint64_t *random, const test_operand *operand) {
  int64_t count = operand->bytes * 8 / ryle_type_bits(array->format.type);
  generator from = {
      .array = array,
      .pattern = pattern,
      .times = times,
      .random = random,
      .amplitude = operand_amplitude(array),
      .lowest = nearest_value(array->format, -1e5f),
      .receiver_offsets = axis_offsets(&array->layout, RYLE_RECEIVER, array->shape.receivers),
      .values = malloc((size_t)count * sizeof(float)),
  };
  ryle_status status = generate(&from, count, operand);
  free(from.receiver_offsets);
  free(from.values);
  return status;
}
