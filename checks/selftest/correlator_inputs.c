/* Samples and flags for the correlator's selftest. */
#include "cases/random.h"
#include "cases/samples.h"
#include "core/error.h"
#include "selftest/correlator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const correlation *problem;
  const call_inputs *inputs;
  data_pattern pattern;
  uint64_t *random;
  bool floating;
  float lowest, highest;
  int64_t flag_blocks;
  int64_t *time_offsets;
  float *values; /* the whole buffer, in the order in which it is stored */
} generator;

/* Rows of flags are clear, sparse, dense or wholly set. Any value but 0 is a flag. */
static void make_flags(uint8_t *flags, int64_t bytes, int64_t row_length, uint64_t *random) {
  static const int percents[] = {0, 0, 0, 5, 5, 30, 70, 100};
  for (int64_t row = 0; row < bytes; row += row_length) {
    int percent = percents[random_below(random, 8)];
    for (int64_t i = row; i < row + row_length; i++)
      flags[i] = random_below(random, 100) < percent ? (uint8_t)(1 << random_below(random, 8)) : 0;
  }
}

/* Float inputs differ in scale, down to subnormal values, so that an error in a weak one cannot
 * hide behind a strong one. */
static float input_amplitude(const generator *from, int64_t input) {
  /* The squares of bf16 and fp32 samples span nearly all that fp32 sums hold. */
  if (from->highest > 1e30f) return ldexpf(1, 50 - (int)(input * 37 % 100));
  int octaves = from->highest > 1000 ? 30 : from->highest > 10 ? 16 : 2;
  return ldexpf(fminf(from->highest, 60000), -(int)(input * 7 % octaves));
}

static float random_value(const generator *from, float amplitude) {
  if (from->floating) return random_between(from->random, -amplitude, amplitude);
  bool any = from->pattern == DATA_RANDOM;
  if (from->pattern == DATA_SPARSE_LOWEST && !random_below(from->random, 1000)) return from->lowest;
  return random_between(from->random, from->lowest + (any ? -0.49f : 0.51f), from->highest + 0.49f);
}

static void make_series(const generator *from, int64_t channel, int64_t input) {
  const ryle_correlator_config *config = &from->problem->config;
  const call_inputs *inputs = from->inputs;
  int64_t row = (channel / config->flag_channels * from->problem->inputs + input);
  int64_t offsets[2];
  locate_series(from->problem, channel, input, offsets);
  float amplitude = input_amplitude(from, input);
  for (int part = 0; part < 2 && offsets[part] >= 0; part++) {
    float constant = from->floating ? random_value(from, amplitude) : from->lowest;
    for (int64_t time = inputs->first_time; time < inputs->first_time + inputs->times; time++)
      if (!inputs->flagged || !inputs->flags[row * from->flag_blocks + time / config->flag_times])
        from->values[offsets[part] + from->time_offsets[time]] =
            from->pattern == DATA_CONSTANT ? constant : random_value(from, amplitude);
  }
}

static void plant_lowest(const generator *from, int part) {
  int64_t channel = random_below(from->random, from->problem->config.channels), offsets[2];
  locate_series(from->problem, channel, random_below(from->random, from->problem->inputs), offsets);
  int64_t time = from->inputs->first_time + random_below(from->random, from->inputs->times);
  if (offsets[part] >= 0) from->values[offsets[part] + from->time_offsets[time]] = from->lowest;
}

static void make_values(const generator *from, int64_t count) {
  bool has_nan = isnan(nearest_value(from->problem->format, NAN));
  for (int64_t i = 0; i < count; i++)
    from->values[i] =
        has_nan ? NAN : random_between(from->random, from->lowest - 1, from->highest + 1);
  for (int64_t channel = 0; channel < from->problem->config.channels; channel++)
    for (int64_t input = 0; input < from->problem->inputs; input++)
      make_series(from, channel, input);
  for (int part = 0; part < 2 && from->pattern == DATA_ONE_LOWEST; part++) plant_lowest(from, part);
}

ryle_status make_inputs(const correlation *problem, const ryle_correlator_info *info,
                        data_pattern pattern, uint64_t *random, call_inputs *inputs) {
  const ryle_correlator_config *config = &problem->config;
  int64_t count = info->sample_bytes * 8 / ryle_type_bits(config->type);
  generator from = {
      .problem = problem,
      .inputs = inputs,
      .pattern = pattern,
      .random = random,
      .floating = is_floating_point(config->type),
      .lowest = nearest_value(problem->format, -1e30f),
      .highest = nearest_value(problem->format, 1e30f),
      .flag_blocks = inputs->flagged ? (config->times - 1) / config->flag_times + 1 : 0,
      .time_offsets = axis_offsets(&problem->layout, RYLE_TIME, config->times),
      .values = malloc((size_t)count * sizeof(float)),
  };
  ryle_status status = from.time_offsets && from.values ? RYLE_OK : OUT_OF_MEMORY();
  if (status == RYLE_OK) {
    if (inputs->flagged) make_flags(inputs->flags, info->flag_bytes, from.flag_blocks, random);
    make_values(&from, count);
    memset(inputs->samples, 0, (size_t)info->sample_bytes);
    status = ryle_encode(problem->format, from.values, 0, count, inputs->samples);
  }
  free(from.time_offsets);
  free(from.values);
  return status;
}
