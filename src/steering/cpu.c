/* Steering on the CPU, in loops without calls or branches, which the compiler vectorises. */
#include "core/integers.h"
#include "steering/problem.h"

enum { BATCH = 64 };

/* exp(-2 pi i turns), for up to half a turn either way: the square of the series for half the
 * angle. */
static inline void turn_back(float turns, float *real, float *imag) {
  static const float SINE[] = {-1 / 39916800.f, 1 / 362880.f, -1 / 5040.f, 1 / 120.f, -1 / 6.f, 1};
  static const float COSINE[] = {
      1 / 479001600.f, -1 / 3628800.f, 1 / 40320.f, -1 / 720.f, 1 / 24.f, -1 / 2.f, 1};
  float x = (float)M_PI * turns, sine = SINE[0], cosine = COSINE[0];
  for (int i = 1; i < COUNT_OF(SINE); i++) sine = sine * (x * x) + SINE[i];
  for (int i = 1; i < COUNT_OF(COSINE); i++) cosine = cosine * (x * x) + COSINE[i];
  sine *= x;
  *real = (cosine - sine) * (cosine + sine);
  *imag = -2 * sine * cosine;
}

static void steer_batch(const steering_call *call, int64_t channel, int64_t beam, int64_t first) {
  const double rounder = 0x1.8p52; /* added and subtracted, it leaves the nearest integer */
  int64_t receivers = call->receivers, count = min64(BATCH, receivers - first);
  const double *east = call->positions + first, *north = east + receivers, *up = north + receivers;
  double wave[3];
  for (int axis = 0; axis < 3; axis++)
    wave[axis] = call->frequencies[channel] * steered_axis(call, beam, axis);
  float fractions[BATCH], real[BATCH], imag[BATCH];
  for (int64_t r = 0; r < count; r++) {
    double turns = wave[0] * east[r] + wave[1] * north[r] + wave[2] * up[r];
    fractions[r] = (float)(turns - ((turns + rounder) - rounder));
  }
  for (int64_t r = 0; r < count; r++) turn_back(fractions[r], &real[r], &imag[r]);
  for (int64_t pol = 0; pol < call->polarizations; pol++) {
    int64_t row = channel * call->polarizations + pol;
    const float *factors = call->kept_factors + 2 * (row * receivers + first);
    float *weights = call->weights + 2 * ((row * call->beams + beam) * receivers + first);
#pragma omp simd
    for (int64_t r = 0; r < count; r++) {
      weights[2 * r] = factors[2 * r] * real[r] - factors[2 * r + 1] * imag[r];
      weights[2 * r + 1] = factors[2 * r] * imag[r] + factors[2 * r + 1] * real[r];
    }
  }
}

static ryle_status run(const void *state, ryle_stream stream, const steering_call *call) {
#pragma omp parallel
  {
#pragma omp for
    for (int64_t i = 0; i < call->channels * call->polarizations * call->receivers; i++)
      keep_factor(call, i);
#pragma omp for nowait
    for (int64_t i = 0; i < call->channels * call->beams; i++)
      for (int64_t first = 0; first < call->receivers; first += BATCH)
        steer_batch(call, i / call->beams, i % call->beams, first);
  }
  return RYLE_OK;
}

const steering_variant steering_cpu = {
    .traits = {.name = "cpu", .kind = RYLE_CPU},
    .run = run,
};
