#include "pipeline/survey.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

static const int64_t BUFFER_VALUES = 1 << 19;

/* A running mean forgets by 1 / e in this many samples: seconds for an SDR, whose offset drifts. */
static const double MEMORY_TIMES = 1 << 22;

static ryle_status add_block(void *context, const flow_block *block) {
  survey *look = context;
  const flow_format *format = &look->bank.output;
  int64_t inputs = input_count(format->shape), channels = format->shape.channels;
#pragma omp parallel for
  for (int64_t series = 0; series < look->count; series++) {
    const float *x = (const float *)block->samples + 2 * series * format->shape.times;
    int64_t row = series % channels / format->flag_channels * inputs + series / channels;
    moments sums = look->moments[series];
    for (int64_t t = 0; t < block->times; t++) {
      double re = x[2 * t], im = x[2 * t + 1], power = re * re + im * im;
      if (!isfinite(power) || (block->flags && block->flags[row * format->shape.times + t]))
        continue;
      sums.sum[0] += re;
      sums.sum[1] += im;
      sums.power += power;
      sums.valid++;
      sums.nonzero += power > 0;
    }
    look->moments[series] = sums;
  }
  return RYLE_OK;
}

ryle_status survey_init(survey *look, ryle_device *cpu, const flow_format *input,
                        const ryle_filter_config *config) {
  ryle_filter_config ours = *config;
  int64_t values = input_count(input->shape) * input->shape.channels * max64(config->channels, 1);
  ours.output_type = RYLE_CF32;
  ours.output_layout = &series_major;
  ours.output_times = min64(max64(BUFFER_VALUES / values, 8), input->shape.times);
  ours.max_delay = 0;
  ours.variant = NULL;
  TRY(bank_init(&look->bank, (lane){.device = cpu}, input, ours));
  look->bank.next = (consumer){add_block, look};
  look->count = input_count(input->shape) * look->bank.output.shape.channels;
  look->moments = calloc((size_t)look->count, sizeof *look->moments);
  return look->moments ? RYLE_OK : OUT_OF_MEMORY();
}

void survey_free(survey *look) {
  bank_free(&look->bank);
  free(look->moments);
  *look = (survey){0};
}

ryle_status survey_take(survey *look, const flow_block *block) {
  flow_block on_host = {.samples = block->host_samples,
                        .flags = block->host_flags,
                        .first_time = block->first_time,
                        .times = block->times};
  TRY(bank_take(&look->bank, &on_host));
  return bank_flush(&look->bank);
}

ryle_status survey_running_means(survey *look, const flow_block *block, float *means) {
  TRY(survey_take(look, block));
  double kept = exp(-(double)block->times / MEMORY_TIMES);
  for (int64_t series = 0; series < look->count; series++) {
    moments *sums = &look->moments[series];
    for (int part = 0; part < 2; part++) {
      if (sums->valid >= 1) means[2 * series + part] = (float)(sums->sum[part] / sums->valid);
      sums->sum[part] *= kept;
    }
    sums->valid *= kept;
  }
  return RYLE_OK;
}
