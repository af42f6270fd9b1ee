/* The passes of dropouts.h. Samples are cf16 in the blocked layout, and so come in runs of 8 times.
 */
#ifndef RYLE_PIPELINE_KERNELS_DROPOUTS_ABI_H
#define RYLE_PIPELINE_KERNELS_DROPOUTS_ABI_H

#include "core/rounding_abi.h"
#include "pipeline/kernels/pass_abi.h"

enum { RUN_TIMES = 8, LEVEL_MEMORY = 16384 /* samples, after which a level is 1 / e forgotten */ };

/* Making up for more than this would only raise the rounding of what is left. */
#define LEAST_NOISE_SHARE 1e-3f

typedef struct {
  PASS_ALIGNED(16) unsigned pairs[RUN_TIMES];
} sample_run;

typedef struct {
  long long items;
  long long inputs, polarizations, flag_channels;
  long long buffer_times, buffer_runs, times, runs; /* of a buffer, and of the block in it */
  long long run_step;                               /* between the runs that are measured */
  long long group;                                  /* the inputs that an item patches */
  const unsigned *samples;
  const unsigned char *flags; /* or NULL */
  const float *magnitudes;    /* [channel][input]: of the beamformer's weights */
  float *levels;              /* [channel][input][2]: a sum of powers, and their count */
  float *noise;               /* [channel][input]: what each adds to a beam's power */
  float *factors;             /* [channel][pol][time] */
  float *weights;             /* [channel][time] */
  unsigned *patched;
} dropout_call;

CODEC_FUNCTION const unsigned char *flag_row(const dropout_call *call, long long channel,
                                             long long input) {
  return call->flags + (channel / call->flag_channels * call->inputs + input) * call->buffer_times;
}

CODEC_FUNCTION int any_flag(const unsigned char *flags, long long count) {
  int found = 0;
  for (int t = 0; t < RUN_TIMES; t++) found |= flags[count == RUN_TIMES || t < count ? t : 0];
  return found;
}

/* An item is a channel's input. */
CODEC_FUNCTION void measure_level(const dropout_call *call, long long item) {
  long long channel = item / call->inputs, input = item % call->inputs;
  const unsigned char *flags = call->flags ? flag_row(call, channel, input) : call->flags;
  double sum = 0, count = 0;
  for (long long run = 0; run < call->runs; run += call->run_step) {
    const unsigned *x =
        call->samples + ((channel * call->buffer_runs + run) * call->inputs + input) * RUN_TIMES;
    for (long long t = 0; t < lesser(RUN_TIMES, call->times - run * RUN_TIMES); t++) {
      if (flags && flags[run * RUN_TIMES + t]) continue;
      float real = half_value(x[t] & 0xffff), imag = half_value(x[t] >> 16);
      sum += real * real + imag * imag;
      count++;
    }
  }
  float *level = call->levels + 2 * item, kept = LEVEL_MEMORY / (LEVEL_MEMORY + (float)count);
  level[0] = level[0] * kept + (float)sum;
  level[1] = level[1] * kept + (float)count;
}
PASS(measure_level, dropout_call)

/* An item is a channel. An input that was never there counts as a typical one. */
CODEC_FUNCTION void find_noise(const dropout_call *call, long long channel) {
  const float *levels = call->levels + 2 * channel * call->inputs;
  const float *magnitudes = call->magnitudes + channel * call->inputs;
  float *noise = call->noise + channel * call->inputs, sum = 0, known = 0;
  for (long long i = 0; i < call->inputs; i++) {
    if (levels[2 * i + 1] == 0 || magnitudes[i] == 0) continue;
    noise[i] = magnitudes[i] * magnitudes[i] * (levels[2 * i] / levels[2 * i + 1] + 1e-20f);
    sum += noise[i];
    known++;
  }
  for (long long i = 0; i < call->inputs; i++)
    if (magnitudes[i] == 0)
      noise[i] = 0;
    else if (levels[2 * i + 1] == 0)
      noise[i] = known > 0 ? sum / known : 1;
}
PASS(find_noise, dropout_call)

/* An item is a channel's run. A time that one polarisation lacks wholly is missing in both. */
CODEC_FUNCTION void share_noise(const dropout_call *call, long long item) {
  long long channel = item / call->runs, first = item % call->runs * RUN_TIMES;
  long long count = lesser(RUN_TIMES, call->times - first), pols = call->polarizations;
  float shares[2][RUN_TIMES] = {{0}};
  for (long long pol = 0; pol < pols; pol++) {
    float whole = 0, present[RUN_TIMES] = {0}, lost[RUN_TIMES] = {0};
    const unsigned char *flags = flag_row(call, channel, pol) + first;
    for (long long input = pol; input < call->inputs;
         input += pols, flags += pols * call->buffer_times) {
      float noise = call->noise[channel * call->inputs + input];
      if (!any_flag(flags, count)) {
        whole += noise;
        continue;
      }
      for (int t = 0; t < RUN_TIMES; t++) {
        int flagged = t < count && flags[t];
        present[t] += flagged ? 0 : noise;
        lost[t] += flagged ? noise : 0;
      }
    }
    for (int t = 0; t < RUN_TIMES; t++)
      shares[pol][t] = lost[t] > 0 ? (whole + present[t]) / (whole + present[t] + lost[t]) : 1;
  }
  for (long long t = 0; t < count; t++) {
    float x = shares[0][t], y = shares[pols - 1][t];
    int kept = x >= LEAST_NOISE_SHARE && y >= LEAST_NOISE_SHARE;
    call->weights[channel * call->buffer_times + first + t] = kept ? (x + y) / 2 : 0;
    for (long long pol = 0; pol < pols; pol++)
      call->factors[(channel * pols + pol) * call->buffer_times + first + t] =
          kept ? 1 / sqrtf(shares[pol][t]) : 0;
  }
}
PASS(share_noise, dropout_call)

CODEC_FUNCTION unsigned scale_half(unsigned code, float factor) {
  return narrow_float_code(saturate_at(half_value(code) * factor, 65504), 5, 10);
}

/* An item is a run of some inputs. Most have neither a flag nor a factor. */
CODEC_FUNCTION void patch_run(const dropout_call *call, long long item) {
  long long groups = (call->inputs + call->group - 1) / call->group, row = item / groups;
  long long channel = row / call->runs, run = row % call->runs, first = run * RUN_TIMES;
  long long input = item % groups * call->group, end = lesser(input + call->group, call->inputs);
  long long count = lesser(RUN_TIMES, call->times - first), pols = call->polarizations;
  long long at = ((channel * call->buffer_runs + run) * call->inputs + input) * RUN_TIMES;
  const unsigned char *flags = flag_row(call, channel, input) + first;
  const float *factors = call->factors + channel * pols * call->buffer_times + first;
  int scaled[2] = {0, 0};
  for (long long pol = 0; pol < pols; pol++)
    for (long long t = 0; t < count; t++) scaled[pol] |= factors[pol * call->buffer_times + t] != 1;
  for (; input < end; input++, at += RUN_TIMES, flags += call->buffer_times) {
    sample_run x = *(const sample_run *)(call->samples + at);
    long long pol = input & (pols - 1);
    if (scaled[pol] || any_flag(flags, count))
      for (int t = 0; t < RUN_TIMES; t++) {
        float factor = t >= count || flags[t] ? 0 : factors[pol * call->buffer_times + t];
        unsigned pair = factor == 0 ? 0 : x.pairs[t];
        x.pairs[t] = scale_half(pair & 0xffff, factor) | scale_half(pair >> 16, factor) << 16;
      }
    *(sample_run *)(call->patched + at) = x;
  }
}
PASS(patch_run, dropout_call)

#endif
