/* The Doppler block on all cores. A thread takes a strip of pixels through all frames, in doubles,
 * since tissue can be 60 dB above the blood that is left. */
#include "device/cpu.h"

#include "core/integers.h"
#include "doppler/problem.h"

/* The strip's shares of so many components stay in the L1 cache. */
enum { STRIP_PIXELS = 64, COMPONENTS_AT_ONCE = 16 };

static inline __attribute__((always_inline)) void
remove_some(const doppler_call *call, const float *basis, int count, float *strip, int pixels) {
  double shares[COMPONENTS_AT_ONCE][2][STRIP_PIXELS] = {{{0}}};
  double real[STRIP_PIXELS] = {0}, imag[STRIP_PIXELS] = {0};
  for (int pass = 0; pass < 2; pass++)
    for (int64_t frame = 0; frame < call->frames; frame++) {
      float *values = strip + 2 * frame * call->pixels;
      for (int i = 0; i < pixels; i++) real[i] = values[2 * i], imag[i] = values[2 * i + 1];
      for (int64_t k = 0; k < count; k++) {
        double a = basis[2 * (k * call->frames + frame)],
               b = basis[2 * (k * call->frames + frame) + 1];
        for (int i = 0; pass == 0 && i < STRIP_PIXELS; i++) {
          shares[k][0][i] += a * real[i] + b * imag[i];
          shares[k][1][i] += a * imag[i] - b * real[i];
        }
        for (int i = 0; pass == 1 && i < STRIP_PIXELS; i++) {
          real[i] -= a * shares[k][0][i] - b * shares[k][1][i];
          imag[i] -= a * shares[k][1][i] + b * shares[k][0][i];
        }
      }
      for (int i = 0; pass == 1 && i < pixels; i++)
        values[2 * i] = (float)real[i], values[2 * i + 1] = (float)imag[i];
    }
}

typedef void strip_filter(const doppler_call *call, const float *basis, int count, float *strip,
                          int pixels);

static ryle_status remove_with(strip_filter *filter, const doppler_call *call) {
#pragma omp parallel for
  for (int64_t first = 0; first < call->pixels; first += STRIP_PIXELS)
    for (int64_t k = 0; k < call->components; k += COMPONENTS_AT_ONCE)
      filter(call, call->basis + 2 * k * call->frames,
             (int)min64(call->components - k, COMPONENTS_AT_ONCE), call->images + 2 * first,
             (int)min64(call->pixels - first, STRIP_PIXELS));
  return RYLE_OK;
}

static void sum_lags(const doppler_call *call) {
#pragma omp parallel for
  for (int64_t first = 0; first < call->pixels; first += STRIP_PIXELS) {
    double sums[STRIP_PIXELS][2] = {{0}};
    int64_t pixels = min64(call->pixels - first, STRIP_PIXELS);
    for (int frame = 0; frame + call->lag < call->frames; frame++)
      for (int64_t i = 0; i < pixels; i++) add_lag_product(call, frame, first + i, sums[i]);
    for (int64_t i = 0; i < pixels; i++) store_lag_sum(call, first + i, sums[i]);
  }
}

static ryle_status make_map(doppler_plan *plan, ryle_stream stream, doppler_call call,
                            ryle_ultrasound_mode mode) {
  if (mode == RYLE_BMODE) {
#pragma omp parallel for
    for (int64_t i = 0; i < (int64_t)call.frames * call.pixels; i++) {
      double real = call.images[2 * i], imag = call.images[2 * i + 1];
      call.map[i] = (float)sqrt(real * real + imag * imag);
    }
    return RYLE_OK;
  }
  sum_lags(&call);
  for (call.axis = 0; mode == RYLE_DOPPLER_VELOCITY && call.axis < 3; call.axis++) {
#pragma omp parallel for
    for (int64_t i = 0; i < call.pixels; i++) smooth_pixel(&call, i);
  }
  return RYLE_OK;
}

#ifdef __x86_64__
AVX2 static void filter_avx2(const doppler_call *call, const float *basis, int count, float *strip,
                             int pixels) {
  remove_some(call, basis, count, strip, pixels);
}

static ryle_status remove_avx2(doppler_plan *plan, ryle_stream stream, const doppler_call *call) {
  return remove_with(filter_avx2, call);
}

const doppler_variant doppler_avx2 = {
    .traits = {.name = "avx2", .kind = RYLE_CPU, .lacks = lacks_avx2},
    .remove = remove_avx2,
    .map = make_map,
};
#endif

static void filter_portable(const doppler_call *call, const float *basis, int count, float *strip,
                            int pixels) {
  remove_some(call, basis, count, strip, pixels);
}

static ryle_status remove_portable(doppler_plan *plan, ryle_stream stream,
                                   const doppler_call *call) {
  return remove_with(filter_portable, call);
}

const doppler_variant doppler_portable = {
    .traits = {.name = "portable", .kind = RYLE_CPU},
    .remove = remove_portable,
    .map = make_map,
};
