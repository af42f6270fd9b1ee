/* Judging a beamformer's output, value by value. */
#include "core/error.h"
#include "core/integers.h"
#include "selftest/beamformer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { POISON = 0xff };

typedef struct {
  const beam_answer *answer;
  ryle_type type;
  void *got;
  int64_t values, wrong;
  char first[256];
} comparison;

void bound_errors(const beam_answer *answer) {
  const beamforming *problem = answer->problem;
  const ryle_beamformer_config *config = &problem->config;
  int64_t pols = config->polarizations, weight_pols = problem->weights.shape.polarizations;
  int64_t terms = voltage_error(problem, 1) > 0 ? config->receivers : 0;
  for (int64_t row = 0; row < config->channels * config->beams * pols; row++) {
    int64_t pol = row % pols, beam = row / pols % config->beams;
    int64_t channel = row / pols / config->beams;
    const float *w = answer->weights.magnitudes +
                     ((channel * weight_pols + pol % weight_pols) * config->beams + beam) * terms;
    const float *x = answer->samples.magnitudes + (channel * pols + pol) * config->times * terms;
    for (int64_t time = 0; time < answer->times; time++, x += terms) {
      float magnitude = 0;
#pragma omp simd reduction(+ : magnitude)
      for (int64_t r = 0; r < terms; r++) magnitude += w[r] * x[r];
      answer->errors[row * config->times + time] = (float)voltage_error(problem, magnitude);
    }
  }
}

/* Reads a value and puts the poison back, so that only stray writes are left in the end. */
static double take(comparison *of, int64_t index) {
  size_t bytes = (size_t)ryle_type_bits(of->type) / 8;
  double value = output_value(of->type, of->got, index);
  memset((char *)of->got + (size_t)index * bytes, POISON, bytes);
  of->values++;
  return value;
}

static ryle_status conclude(const comparison *of, int64_t bytes) {
  if (of->wrong)
    return FAIL(RYLE_DEVICE_FAILED, "%" PRId64 " of %" PRId64 " values are wrong; %s", of->wrong,
                of->values, of->first);
  for (int64_t i = 0; i < bytes; i++)
    if (((const uint8_t *)of->got)[i] != POISON)
      return FAIL(RYLE_DEVICE_FAILED, "byte %" PRId64 " was written, but belongs to no result", i);
  return RYLE_OK;
}

/* Adds to `clips` the parts that are surely clipped, and those that may be. */
static void compare_voltages(comparison *of, int64_t channel, int64_t beam, int64_t pol,
                             int64_t clips[2]) {
  const beamforming *problem = of->answer->problem;
  const ryle_beamformer_config *config = &problem->config;
  int64_t row = (channel * config->beams + beam) * config->polarizations + pol, first[2];
  locate_element(&problem->voltages, channel, pol, 0, beam, first);
  for (int64_t time = 0; time < of->answer->times; time++) {
    int64_t offset = ryle_layout_offset(&problem->voltages.layout, RYLE_TIME, time);
    double error = of->answer->errors[row * config->times + time];
    for (int part = 0; part < 2; part++) {
      double got = take(of, first[part] + offset);
      double expected = output_value(of->type == RYLE_CI32 ? RYLE_CI32 : RYLE_CF32,
                                     of->answer->output, first[part] + offset);
      double doubt = error + 2 * FLT_EPSILON * fabs(expected);
      clips[0] += fabs(expected) - doubt > clip_level(of->type);
      clips[1] += fabs(expected) + doubt > clip_level(of->type);
      if (!is_right_voltage(problem, got, expected, error) && !of->wrong++)
        snprintf(of->first, sizeof of->first,
                 "in channel %" PRId64 ", beam %" PRId64 ", pol %" PRId64 ", time %" PRId64
                 ", the %s part is %.9g, not %.9g +- %.2g",
                 channel, beam, pol, time, part ? "imaginary" : "real", got, expected, error);
    }
  }
}

static double beam_sum_error(const beam_answer *answer, int64_t row, int64_t sum, double power) {
  const ryle_beamformer_config *config = &answer->problem->config;
  int64_t end = min64((sum + 1) * config->integration, answer->times);
  double squares = 0;
  for (int64_t pol = 0; pol < config->polarizations; pol++)
    for (int64_t time = sum * config->integration; time < end; time++) {
      double error = answer->errors[(row * config->polarizations + pol) * config->times + time];
      squares += error * error;
    }
  return stokes_error(answer->problem, power, squares);
}

/* Beam -1 is the incoherent sum. */
static void compare_stokes(comparison *of, int64_t channel, int64_t beam) {
  const beam_answer *answer = of->answer;
  const beamforming *problem = answer->problem;
  const ryle_beamformer_config *config = &problem->config;
  int64_t row = beam < 0 ? channel : channel * config->beams + beam;
  const float *expected = beam < 0 ? answer->incoherent : answer->output;
  for (int64_t sum = 0; sum < divide_up(answer->times, config->integration); sum++) {
    int64_t index = row * problem->parameters * problem->sums + sum;
    double error =
        beam < 0 ? float_sum_tolerance(config->receivers * config->integration) * expected[index]
                 : beam_sum_error(answer, row, sum, expected[index]);
    for (int64_t p = 0; p < problem->parameters; p++, index += problem->sums) {
      double got = take(of, index);
      if (!(fabs(got - expected[index]) <= error + FLT_MIN) && !of->wrong++)
        snprintf(of->first, sizeof of->first,
                 "in channel %" PRId64 ", beam %" PRId64 ", sum %" PRId64
                 ", Stokes %c is %.9g, not %.9g +- %.2g",
                 channel, beam, sum, "IQUV"[p], got, expected[index], error);
    }
  }
}

ryle_status compare_beams(const beam_answer *answer, void *got, int64_t bytes,
                          const int64_t *clipped) {
  const ryle_beamformer_config *config = &answer->problem->config;
  comparison of = {.answer = answer, .type = config->output_type, .got = got};
  for (int64_t beam = 0; beam < config->beams; beam++) {
    int64_t clips[2] = {0, 0};
    for (int64_t channel = 0; channel < config->channels; channel++)
      if (config->detection != RYLE_VOLTAGES)
        compare_stokes(&of, channel, beam);
      else
        for (int64_t pol = 0; pol < config->polarizations; pol++)
          compare_voltages(&of, channel, beam, pol, clips);
    if (!of.wrong && (clipped[beam] < clips[0] || clipped[beam] > clips[1]))
      return FAIL(RYLE_DEVICE_FAILED,
                  "beam %" PRId64 " counts %" PRId64 " clipped parts, not %" PRId64 " to %" PRId64,
                  beam, clipped[beam], clips[0], clips[1]);
  }
  return conclude(&of, bytes);
}

ryle_status compare_incoherent(const beam_answer *answer, float *got, int64_t bytes) {
  comparison of = {.answer = answer, .type = RYLE_F32, .got = got};
  for (int64_t channel = 0; channel < answer->problem->config.channels; channel++)
    compare_stokes(&of, channel, -1);
  ryle_status status = conclude(&of, bytes);
  return status == RYLE_OK ? status : FAIL(status, "the incoherent sum: %s", ryle_error());
}
