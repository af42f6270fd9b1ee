/* The Doppler block's definition. */
#include "core/error.h"
#include "doppler/problem.h"

#include <complex.h>
#include <stdlib.h>

static double complex value_at(const float *values, int64_t index) {
  return values[2 * index] + I * values[2 * index + 1];
}

static ryle_status remove_components(doppler_plan *plan, ryle_stream stream,
                                     const doppler_call *call) {
  double complex *shares = malloc((size_t)call->components * sizeof *shares);
  if (!shares) return OUT_OF_MEMORY();
  int64_t frames = call->frames, pixels = call->pixels;
  for (int64_t pixel = 0; pixel < pixels; pixel++) {
    float *series = call->images + 2 * pixel;
    for (int64_t k = 0; k < call->components; k++) {
      shares[k] = 0;
      for (int64_t n = 0; n < frames; n++)
        shares[k] += conj(value_at(call->basis, k * frames + n)) * value_at(series, n * pixels);
    }
    for (int64_t n = 0; n < frames; n++) {
      double complex rest = value_at(series, n * pixels);
      for (int64_t k = 0; k < call->components; k++)
        rest -= shares[k] * value_at(call->basis, k * frames + n);
      series[2 * n * pixels] = (float)creal(rest);
      series[2 * n * pixels + 1] = (float)cimag(rest);
    }
  }
  free(shares);
  return RYLE_OK;
}

static double complex lag_sum(const doppler_call *call, int64_t pixel) {
  double complex sum = 0;
  for (int64_t n = 0; n + call->lag < call->frames; n++)
    sum += value_at(call->images, (n + call->lag) * call->pixels + pixel) *
           conj(value_at(call->images, n * call->pixels + pixel));
  return sum;
}

/* Kasai's estimator. A scatterer that approaches echoes earlier, so its phase advances. */
static double velocity(const doppler_call *call, int64_t pixel) {
  int64_t side = 2 * call->reach + 1;
  double complex sum = 0;
  for (int64_t i = 0; i < side * side * side; i++) {
    int64_t neighbour = 0, stride = 1;
    bool inside = true;
    for (int64_t d = 2, rest = i; d >= 0; stride *= call->shape[d--], rest /= side) {
      int64_t place = pixel / stride % call->shape[d] + rest % side - call->reach;
      inside &= place >= 0 && place < call->shape[d];
      neighbour += place * stride;
    }
    if (inside) sum += lag_sum(call, neighbour);
  }
  return call->per_radian * carg(sum);
}

static ryle_status make_map(doppler_plan *plan, ryle_stream stream, doppler_call call,
                            ryle_ultrasound_mode mode) {
  for (int64_t i = 0; i < (int64_t)call.pixels * (mode == RYLE_BMODE ? call.frames : 1); i++)
    call.map[i] = (float)(mode == RYLE_BMODE           ? cabs(value_at(call.images, i))
                          : mode == RYLE_DOPPLER_POWER ? creal(lag_sum(&call, i)) / call.frames
                                                       : velocity(&call, i));
  return RYLE_OK;
}

const doppler_variant doppler_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .remove = remove_components,
    .map = make_map,
};
