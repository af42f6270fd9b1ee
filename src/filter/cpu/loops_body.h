/* The loops of loops.h, written for the compiler to vectorise. A loop's vector part and its
 * remainder may fuse different multiplications and additions. So only loops along channels may fuse
 * any, or the result would depend on how the stream is cut.
 *
 * The includer defines LOOP and FUSED_LOOP, the functions' attributes; the type `lanes` of LANES
 * floats; and multiply_add, multiply_pairs (as complex values), repeat_pair, decode_halves and
 * encode_halves. */
#include "core/integers.h"
#include "filter/quantise_abi.h"

#include <ryle/filter.h>

#include <math.h>
#include <string.h>

LOOP bool decode(const sample_format *format, const uint8_t *restrict codes, int64_t count,
                 float *restrict values) {
  int coding = format->coding, bits = format->bits, big = format->high_first;
  bool linear = coding <= CODING_HALF_OFFSET;
  int flip = coding == CODING_TWOS_COMPLEMENT ? 1 << (bits - 1) : 0;
  float least = linear ? code_value((unsigned)flip, bits, coding) : 0;
  const uint16_t *words = (const void *)codes;
  if (bits == 8 && linear)
    for (int64_t i = 0; i < count; i++) values[i] = (float)(codes[i] ^ flip) + least;
  else if (bits == 16 && linear && big)
    for (int64_t i = 0; i < count; i++)
      values[i] = (float)((uint16_t)(words[i] << 8 | words[i] >> 8) ^ flip) + least;
  else if (bits == 16 && linear)
    for (int64_t i = 0; i < count; i++) values[i] = (float)(words[i] ^ flip) + least;
  else if (coding == CODING_BF16 && !big)
    for (int64_t i = 0; i < count; i++) values[i] = code_value(words[i], 16, CODING_BF16);
  else if (coding == CODING_F16 && !big)
    decode_halves(words, count, values);
  else if (coding == CODING_F32 && !big)
    memcpy(values, codes, (size_t)count * sizeof *values);
  else
    return false;
  return true;
}

LOOP lanes load_lanes(const float *from) {
  lanes loaded;
  memcpy(&loaded, from, sizeof loaded);
  return loaded;
}

LOOP void store_lanes(float *to, lanes x) { memcpy(to, &x, sizeof x); }

/* Adds `taps` taps, a constant, to the sums of a column of vectors. Each load serves several. */
FUSED_LOOP void add_taps(const float *weights, const float *samples, int64_t pitch, int taps,
                         lanes sums[FIR_ROWS]) {
#pragma GCC unroll 16
  for (int n = 0; n < FIR_ROWS + taps - 1; n++, samples += pitch) {
    lanes x = load_lanes(samples);
#pragma GCC unroll 16
    for (int tap = 0; tap < taps; tap++)
      if (n >= tap && n - tap < FIR_ROWS)
        sums[n - tap] = multiply_add(load_lanes(weights + tap * FIR_COLUMNS), x, sums[n - tap]);
  }
}

FUSED_LOOP void fir_column(const fir_shape *shape, const float *weights, const float *samples,
                           float *folded) {
  enum { TAPS_AT_ONCE = 4 };
  int64_t pitch = shape->sample_pitch, columns = shape->columns, tap = 0;
  lanes sums[FIR_ROWS] = {0};
  for (; tap + TAPS_AT_ONCE <= shape->taps; tap += TAPS_AT_ONCE)
    add_taps(weights + tap * FIR_COLUMNS, samples + tap * pitch, pitch, TAPS_AT_ONCE, sums);
  for (; tap < shape->taps; tap++)
    add_taps(weights + tap * FIR_COLUMNS, samples + tap * pitch, pitch, 1, sums);
#pragma GCC unroll 16
  for (int row = 0; row < FIR_ROWS; row++) store_lanes(folded + row * columns, sums[row]);
}

/* Going down a strip of columns, each sample comes into the first-level cache once. */
FUSED_LOOP void fir(const fir_shape *shape, const float *samples, int64_t rows, float *folded) {
  int64_t pitch = shape->sample_pitch, columns = shape->columns;
  for (int64_t strip = 0; strip < columns; strip += FIR_COLUMNS)
    for (int64_t row = 0; row < rows; row += FIR_ROWS) {
      const float *from = samples + row * pitch + strip;
      /* No processor guesses this order. */
      for (int64_t n = row ? shape->taps - 1 : 0; n < shape->taps - 1 + FIR_ROWS; n++)
        __builtin_prefetch(from + n * pitch + FIR_COLUMNS);
      for (int i = 0; i < FIR_COLUMNS; i += LANES)
        fir_column(shape, shape->weights + strip * shape->taps + i, from + i,
                   folded + row * columns + strip + i);
    }
}

LOOP float nearest_whole(float x) { return x + 0x1.8p23f - 0x1.8p23f; }

LOOP void multiply(float *value, float real, float imag) {
  float product = value[0] * real - value[1] * imag;
  value[1] = value[0] * imag + value[1] * real;
  value[0] = product;
}

/* Taylor's series of half the angle, which is at most a quarter turn, err by under 1e-7. */
FUSED_LOOP __attribute__((always_inline)) void make_phasor(float turns, float *phasor) {
  float x = (float)M_PI * (turns - nearest_whole(turns)), q = -x * x, q2 = q * q;
  float s_tail = 1.f / 120 + q * (1.f / 5040) + q2 * (1.f / 362880 + q * (1.f / 39916800.f));
  float c_tail = 1.f / 40320 + q * (1.f / 3628800) + q2 * (1.f / 479001600.f);
  float s = x * (1 + q * (1.f / 6) + q2 * s_tail);
  float c = 1 + q * (1.f / 2) + q2 * (1.f / 24 + q * (1.f / 720) + q2 * c_tail);
  phasor[0] = c * c - s * s;
  phasor[1] = 2 * s * c;
}

FUSED_LOOP void make_phasors(float offset, float slope, int count, float *phasors) {
  for (int i = 0; i < count; i++) make_phasor(offset + slope * (float)i, phasors + 2 * i);
}

/* It works on whole blocks, so that no value falls in a loop's remainder. */
FUSED_LOOP void rotate(const filter_span *span, int input, int channel, int64_t first,
                       int64_t count, float *values) {
  enum { BLOCK = 64 };
  const double *model = span->delays + input * (span->terms + 1);
  double frequency = -zero_frequency(span, channel);
  for (int64_t done = 0; done < count; done += BLOCK, values += 2 * BLOCK) {
    double start = (double)(first + done - span->epoch), times[BLOCK], turns[BLOCK];
    float phasors[2 * BLOCK], rest[2 * BLOCK];
    for (int i = 0; i < BLOCK; i++) {
      times[i] = (start + i) * span->interval;
      turns[i] = frequency * model[span->terms];
    }
    for (int64_t k = span->terms - 1; k > 0; k--)
      for (int i = 0; i < BLOCK; i++) turns[i] = turns[i] * times[i] + frequency * model[k];
    for (int i = 0; i < BLOCK; i++)
      make_phasor((float)(turns[i] - (turns[i] + 0x1.8p52 - 0x1.8p52)), phasors + 2 * i);

    size_t bytes = (size_t)min64(count - done, BLOCK) * sizeof(float[2]);
    float *x = bytes < sizeof rest ? memcpy(memset(rest, 0, sizeof rest), values, bytes) : values;
    for (int i = 0; i < 2 * BLOCK; i += LANES)
      store_lanes(x + i, multiply_pairs(load_lanes(x + i), load_lanes(phasors + i)));
    if (x == rest) memcpy(values, rest, bytes);
  }
}

FUSED_LOOP void interpolate(const float *weights, const float *samples, int64_t count,
                            float *values) {
  for (int64_t i = 0; i < 2 * count; i += LANES) {
    lanes sums[2] = {0};
#pragma GCC unroll 32
    for (int tap = 0; tap < RYLE_INTERPOLATION_TAPS; tap++)
      sums[tap % 2] =
          multiply_add(weights[tap] - (lanes){0}, load_lanes(samples + i + 2 * tap), sums[tap % 2]);
    store_lanes(values + i, sums[0] + sums[1]);
  }
}

FUSED_LOOP void weigh(float *values, int64_t count, const float *gains) {
  int64_t i = 0;
  for (; i + LANES <= 2 * count; i += LANES)
    store_lanes(values + i, multiply_pairs(load_lanes(values + i), load_lanes(gains + i)));
  for (; i < 2 * count; i += 2) multiply(values + i, gains[i], gains[i + 1]);
}

/* The phasor of a value is that of its block, times that of its place in the block. */
FUSED_LOOP void weigh_and_turn(float *values, int64_t count, const float *gains, phase_ramp ramp) {
  enum { BLOCK = 8, MOST_BLOCKS = 64 };
  float within[2 * BLOCK], starts[2 * MOST_BLOCKS];
  make_phasors(0, ramp.slope, BLOCK, within);
  for (int64_t first = 0; first < count; first += BLOCK * MOST_BLOCKS) {
    int64_t left = min64(count - first, BLOCK * MOST_BLOCKS);
    make_phasors(ramp.offset + ramp.slope * (float)first, ramp.slope * BLOCK,
                 (int)divide_up(left, BLOCK), starts);
    const float *start = starts;
    for (; left >= BLOCK; left -= BLOCK, start += 2)
      for (int i = 0; i < 2 * BLOCK; i += LANES, values += LANES, gains += LANES) {
        lanes phasors = multiply_pairs(repeat_pair(start), load_lanes(within + i));
        lanes weighed = multiply_pairs(load_lanes(values), load_lanes(gains));
        store_lanes(values, multiply_pairs(weighed, phasors));
      }
    for (int64_t i = 0; i < 2 * left; i += 2) {
      multiply(values + i, gains[i], gains[i + 1]);
      multiply(values + i, within[i], within[i + 1]);
      multiply(values + i, start[0], start[1]);
    }
  }
}

FUSED_LOOP void scale(float *values, int64_t count, const float gain[2]) {
  if (gain[0] == 1 && gain[1] == 0)
    return; /* which also keeps an infinity from spoiling its partner */
  for (int64_t i = 0; i < 2 * count; i += LANES)
    store_lanes(values + i, multiply_pairs(load_lanes(values + i), repeat_pair(gain)));
}

LOOP double power(const float *values, int64_t count) {
  enum { SUMS = 16 };
  double sums[SUMS] = {0}, total = 0;
  int64_t i = 0;
  for (; i + SUMS <= 2 * count; i += SUMS)
    for (int j = 0; j < SUMS; j++) sums[j] += (double)values[i + j] * values[i + j];
  for (; i < 2 * count; i++) total += (double)values[i] * values[i];
  for (int j = 0; j < SUMS; j++) total += sums[j];
  return total;
}

LOOP void dither(float *values, int64_t count, unsigned key, int first_channel) {
  for (int i = 0; i < (int)count; i++, values += 2) {
    unsigned bits = dither_bits(key, first_channel + i);
    values[0] += dither_value(bits, 0);
    values[1] += dither_value(bits, 1);
  }
}

LOOP int64_t saturate(const sample_format *format, float *values, int64_t count) {
  float limit = output_limit(format->bits, format->coding);
  float threshold = clip_threshold(format->bits, format->coding);
  int clipped = 0;
  for (int64_t i = 0; i < count; i++) clipped += fabsf(values[i]) > threshold;
  if (clipped || threshold > limit)
    for (int64_t i = 0; i < count; i++) values[i] = saturate_at(values[i], limit);
  return clipped;
}

LOOP int whole_code(float value) { return (int)nearest_whole(isnan(value) ? 0 : value); }

LOOP int64_t quantise(const sample_format *format, float *restrict values, int64_t count,
                      void *codes) {
  if (format->coding == CODING_F32) {
    memcpy(codes, values, 2 * (size_t)count * sizeof *values);
    return 0;
  }
  int64_t clipped = saturate(format, values, 2 * count);
  uint8_t *restrict bytes = codes;
  if (format->coding == CODING_F16)
    encode_halves(values, 2 * count, codes);
  else if (format->coding == CODING_E4M3)
    for (int64_t i = 0; i < 2 * count; i++) bytes[i] = (uint8_t)narrow_float_code(values[i], 4, 3);
  else if (format->coding == CODING_E5M2)
    for (int64_t i = 0; i < 2 * count; i++) bytes[i] = (uint8_t)narrow_float_code(values[i], 5, 2);
  else if (format->bits == 8)
    for (int64_t i = 0; i < 2 * count; i++) bytes[i] = (uint8_t)whole_code(values[i]);
  else
    for (int64_t i = 0; i < count; i++)
      bytes[i] = (uint8_t)((whole_code(values[2 * i]) & 15) | whole_code(values[2 * i + 1]) * 16);
  return clipped;
}

#define ALL_LOOPS                                                                                  \
  { decode, fir, weigh, weigh_and_turn, rotate, interpolate, scale, power, dither, quantise }
