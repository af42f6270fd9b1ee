#include "commands/simulate/signal/noise.h"

#include "commands/simulate/signal/vectors.h"

#include <math.h>

/* With this many taps, a delay errs by under 1e-3 in all but the outer 2% at each edge of the band.
 */
enum { TAPS = 128, BATCH = 8 * LANES, DRAWN_TOGETHER = 4 };

void fill_noise_table(noise_table *table) {
  double x = 0, power = 0;
  for (int i = NOISE_LEVELS / 2; i < NOISE_LEVELS; i++) {
    double tail = (NOISE_LEVELS - i - 0.5) / NOISE_LEVELS, step;
    do { /* Newton's method, from the quantile before */
      step = (erfc(x * M_SQRT1_2) / 2 - tail) * sqrt(2 * M_PI) * exp(x * x / 2);
      x += step;
    } while (step > 1e-4);
    table->levels[i] = (float)x;
    power += 2 * x * x / NOISE_LEVELS;
  }
  for (int i = NOISE_LEVELS / 2; i < NOISE_LEVELS; i++) {
    table->levels[i] /= (float)sqrt(power);
    table->levels[NOISE_LEVELS - 1 - i] = -table->levels[i];
  }
}

/* The output of SplitMix64 at any step. */
uint64_t derive_key(uint64_t key, uint64_t number) {
  uint64_t bits = key + (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

/* Draws `count` values from value `first` on, and returns where in `room` they start. */
static const float *draw(noise_stream stream, int64_t first, int count, float *room) {
  if (stream.prepared) return stream.prepared + (first - stream.first_prepared);
  uint64_t index = (uint64_t)first + (UINT64_C(1) << 62); /* so that it does not wrap at time 0 */
  int skipped = (int)(index % DRAWN_TOGETHER), i = 0;
  do {
    uint64_t bits = derive_key(stream.key, (index + (uint64_t)i) / DRAWN_TOGETHER);
    for (int k = 0; k < DRAWN_TOGETHER; k++)
      room[i++] = stream.table->levels[bits >> 16 * k & 0xffff];
  } while (i < skipped + count);
  return room + skipped;
}

/* With t = fraction - k, the ideal tap k is (sin(pi t + phase) - sin(phase)) / (pi t): a sinc that
 * delays, mixed with the Hilbert transformer that turns a real signal. */
static void make_taps(double fraction, double phase, float *taps) {
  if (fabs(fraction) < 1e-7) fraction = 1e-7;
  double turned = sin(M_PI * fraction + phase), still = sin(phase);
  float even = (float)((turned - still) / M_PI), odd = (float)((-turned - still) / M_PI);
  for (int k = -TAPS / 2; k < TAPS / 2; k++) {
    float t = (float)fraction - (float)k, x = t / (0.5f * TAPS + 1), window = 1 - x * x;
    taps[k + TAPS / 2] = (k & 1 ? odd : even) / t * window * window * window;
  }
}

/* It works in whole batches. */
FOR_EACH_CPU static void convolve(const float *values, const float *taps, int stride, int count,
                                  float *result) {
  for (int first = 0; first < count; first += BATCH) {
    floats sums[BATCH / LANES] = {{0}};
    for (int k = 0; k < TAPS; k++)
      for (int i = 0; i < BATCH / LANES; i++)
        sums[i] += taps[k] * *(const floats *)(values + first + k * stride + i * LANES);
    for (int i = 0; i < BATCH / LANES; i++) *(floats *)(result + first + i * LANES) = sums[i];
  }
}

void add_noise(noise_stream stream, int64_t first, int times, double lead, double amplitude,
               double phase, float *sum) {
  float room[MOST_NOISE_VALUES + 2 * TAPS + 2 * DRAWN_TOGETHER], delayed[MOST_NOISE_VALUES];
  int parts = stream.parts, count = times * parts;
  const float *values = delayed;
  if (lead == 0 && phase == 0) {
    values = draw(stream, first * parts, count, room);
  } else {
    float taps[TAPS];
    int64_t whole = llround(lead);
    int needed = (count + BATCH - 1) / BATCH * BATCH + TAPS * parts;
    make_taps(lead - (double)whole, parts == 1 ? phase : 0, taps);
    convolve(draw(stream, (first + whole - TAPS / 2) * parts, needed, room), taps, parts, count,
             delayed);
  }
  if (parts == 1) {
    for (int i = 0; i < count; i++) sum[i] += (float)amplitude * values[i];
    return;
  }
  float real = (float)(amplitude * cos(phase)), imag = (float)(amplitude * sin(phase));
  for (int i = 0; i < count; i += 2) {
    sum[i] += real * values[i] - imag * values[i + 1];
    sum[i + 1] += real * values[i + 1] + imag * values[i];
  }
}
