/* The boxcar search of one series: the formulas that C and CUDA share.
 *
 * They work on the running sum of the series, modulo 2^32, so a boxcar is one difference. Times
 * count from the call's first, and the PAST_TIMES before it are there too: the latest few in full,
 * and of the others those that end a stride. */
#ifndef RYLE_SEARCHER_BOXCARS_ABI_H
#define RYLE_SEARCHER_BOXCARS_ABI_H

#include "searcher/searcher_abi.h"

enum {
  WIDTHS = 24,
  NARROW_WIDTHS = 15, /* these end at every time, and the wide ones at the end of each stride */
  WIDEST_NARROW = 192,
  STRIDE = 16,
  SEGMENT = 32,    /* the times that give at most one boxcar */
  BASELINE = 4096, /* the times round a narrow boxcar whose level is subtracted from it */
  PAST_TIMES = BASELINE + 2 * STRIDE,
  KEPT_SUMS = WIDEST_NARROW + PAST_TIMES / STRIDE,
  NOISE_MEMORY = 65536, /* the times over which the noise of wide boxcars is averaged */
  FEWEST_BOXCARS = 8,   /* that measure it */
  CHANNEL_VARIANCE = 64,
};

/* 1, 2, 3, 4, 6, 8, 12, ... */
CODEC_FUNCTION int boxcar_width(int index) {
  return index ? (3 - index % 2) << (index - 1) / 2 : 1;
}

CODEC_FUNCTION int kept_time(int index) {
  return -1 - (index < WIDEST_NARROW ? index : STRIDE * (index - WIDEST_NARROW));
}

typedef struct {
  const unsigned *sums;
  long long row; /* beam * trials + trial */
  int beam, trial;
  int first, end; /* the times whose sweeps lie within the stream */
  int earliest_baseline, latest_baseline, baseline_times;
  float per_baseline_time;
  float variance; /* of one value, if the channels that have samples are white and independent */
} search_series;

CODEC_FUNCTION int count_live_channels(const search_call *call, const search_ring *ring, int beam) {
  const int *last_live = call->last_live + (long long)beam * call->channels;
  int live = 0;
  for (int channel = this_lane(); channel < call->channels; channel += GROUP_LANES)
    live += last_live[channel] >= ring->live_since;
  return (int)sum_of_lanes((float)live);
}

CODEC_FUNCTION search_series series_at(const search_call *call, const search_ring *ring, int beam,
                                       int trial, int live_channels, const unsigned *sums) {
  search_series series;
  long long first = call->reaches[trial] - ring->position;
  series.sums = sums;
  series.row = (long long)beam * call->trials + trial;
  series.beam = beam;
  series.trial = trial;
  series.first = (int)(first < -BASELINE ? -BASELINE : first);
  series.end = ring->valid_times;
  series.earliest_baseline = (series.first + STRIDE - 1) & -STRIDE;
  int span = (series.end & -STRIDE) - series.earliest_baseline;
  series.baseline_times = span < BASELINE ? span & -(4 * STRIDE) : BASELINE;
  series.latest_baseline = series.earliest_baseline + span - series.baseline_times;
  series.per_baseline_time = series.baseline_times > 0 ? 1.0f / (float)series.baseline_times : 0;
  series.variance = (float)(CHANNEL_VARIANCE * live_channels);
  return series;
}

CODEC_FUNCTION bool is_searchable(const search_series *series) {
  return series->baseline_times > 0 && series->variance > 0;
}

CODEC_FUNCTION int boxcar_sum(const search_series *series, int last, int width) {
  return (int)(series->sums[last] - series->sums[last - width]);
}

/* The median of the means of four quarters, so that a bright burst does not lower its surroundings.
 */
CODEC_FUNCTION float baseline_at(const search_series *series, int time) {
  int first = (time & -SEGMENT) + SEGMENT / 2 - BASELINE / 2, quarter = series->baseline_times / 4;
  if (first < series->earliest_baseline) first = series->earliest_baseline;
  if (first > series->latest_baseline) first = series->latest_baseline;
  float a = (float)boxcar_sum(series, first + quarter - 1, quarter);
  float b = (float)boxcar_sum(series, first + 2 * quarter - 1, quarter);
  float c = (float)boxcar_sum(series, first + 3 * quarter - 1, quarter);
  float d = (float)boxcar_sum(series, first + 4 * quarter - 1, quarter);
  return (greater(lesser(a, b), lesser(c, d)) + lesser(greater(a, b), greater(c, d))) * 2 *
         series->per_baseline_time;
}

/* Of a boxcar in white noise. It is 0 if the series is too short to give the boxcar a baseline. */
CODEC_FUNCTION float white_variance(const search_series *series, int width) {
  bool fits = width > WIDEST_NARROW || 4 * width <= series->baseline_times;
  return fits ? series->variance * (float)width : 0;
}

/* The power of `count` boxcars, `step` apart. Each counts as at most 1.5 sigma of the `guess`, so
 * that bursts hardly raise it. Of the high ones two are left out, which one burst would cover. */
CODEC_FUNCTION float clipped_power(const search_series *series, int width, int first_last, int step,
                                   int count, float guess) {
  const float gaussian_share = 0.7785f; /* of its power that the clipping leaves */
  float variance = white_variance(series, width), most = 2.25f * guess * variance, sum = 0,
        high = 0;
  for (int i = this_lane(); i < count; i += GROUP_LANES) {
    int last = first_last + i * step;
    float value = (float)boxcar_sum(series, last, width);
    if (width <= WIDEST_NARROW) value -= (float)width * baseline_at(series, last);
    sum += lesser(value * value, most);
    high += (float)(value * fabsf(value) > most);
  }
  high = count >= 4 ? lesser(sum_of_lanes(high), 2) : 0;
  return (sum_of_lanes(sum) - high * most) / (gaussian_share * variance * ((float)count - high));
}

/* A measured power less two standard errors. Chance thus costs white noise no sensitivity. */
CODEC_FUNCTION float certain_power(float power, float count) {
  return count > 0 ? power / (1 + 3.4f / sqrtf(count)) : 0;
}

/* The distance between the boxcars that measure the noise. They lie closer until it is known. */
CODEC_FUNCTION int sampling_step(const search_ring *ring, int width, float measured) {
  int step = measured < 1024 ? ring->times / 1024 : ring->times / 128 + 3 * STRIDE;
  return ((step > width ? step : width) + STRIDE - 1) & -STRIDE;
}

/* Updates the noise of one width, and gives its power: the greater of the long-run figure and this
 * call's, so that a sudden storm counts at once. */
CODEC_FUNCTION float measure_noise(const search_call *call, const search_ring *ring,
                                   const search_series *series, int index) {
  boxcar_noise *kept = &call->noise[series->row * WIDTHS + index], noise = *kept;
  int width = boxcar_width(index), step = sampling_step(ring, width, noise.count);
  int last = series->first + width > 0 ? series->first + width - 1 : 0;
  last += step - 1 - (int)((ring->position + last) % step);
  if (last >= series->end || white_variance(series, width) == 0)
    return certain_power(noise.power, noise.count);
  int count = (series->end - 1 - last) / step + 1;
  /* In a call that is not much longer than a wide burst, the burst would pass for a storm. */
  bool long_enough = series->end >= 4 * boxcar_width(ring->widths - 1) || noise.count == 0;
  bool trusted = count >= FEWEST_BOXCARS && (width <= WIDEST_NARROW || long_enough);
  float before = greater(noise.power, 1), guess = before;
  float power = clipped_power(series, width, last, step, count, guess);
  for (int round = 0; trusted && round < 16 && power > 1.1f * guess; round++) {
    guess = power;
    power = clipped_power(series, width, last, step, count, guess);
  }
  float remembered = lesser(
      noise.count, width <= WIDEST_NARROW ? 2048 : greater((float)NOISE_MEMORY / (float)step, 32));
  noise.count = remembered + (float)count;
  noise.power =
      (noise.power * remembered + lesser(power, 16 * before) * (float)count) / noise.count;
  if (this_lane() == 0) *kept = noise;
  return greater(certain_power(noise.power, noise.count),
                 trusted ? certain_power(power, (float)count) : 0);
}

typedef struct {
  float scales[WIDTHS]; /* from a boxcar to its signal-to-noise ratio; 0 if it is not tried */
  int limits[WIDTHS];   /* a boxcar up to this is under the threshold */
} boxcar_scales;

/* The noise is never taken to be less than white. Missing samples thus cannot make candidates. */
CODEC_FUNCTION void find_scales(const search_call *call, const search_ring *ring,
                                const search_series *series, const float powers[WIDTHS],
                                boxcar_scales *out) {
  float narrower = 1;
  for (int index = 0; index < WIDTHS; index++) {
    int width = boxcar_width(index);
    out->scales[index] = 0;
    out->limits[index] = 1 << 30;
    if (index >= ring->widths || white_variance(series, width) == 0) continue;
    float power = greater(powers[index], 1);
    /* Until it can be measured, noise that is clearly red is taken to grow as an offset does. */
    if (call->noise[series->row * WIDTHS + index].count < FEWEST_BOXCARS)
      power = greater(power, narrower > 2 ? 1.42f * narrower : narrower);
    narrower = power;
    float sigma = sqrtf(power * white_variance(series, width));
    out->scales[index] = 1 / sigma;
    out->limits[index] = (int)lesser(0.999f * call->threshold * sigma - 1, 0x1p30f);
  }
}

CODEC_FUNCTION void add_boxcar(const search_call *call, found_boxcar boxcar) {
  int room = call->max_boxcars, place;
#ifdef __CUDACC_RTC__
  int taken = *(volatile int *)call->boxcar_count;
#else
  int taken = __atomic_load_n(call->boxcar_count, __ATOMIC_RELAXED);
#endif
  if (2 * (float)(room - taken) * boxcar.snr < (float)room * call->threshold) return;
#ifdef __CUDACC_RTC__
  place = atomicAdd(call->boxcar_count, 1);
  if (place >= room) atomicSub(call->boxcar_count, 1);
#else
  place = __atomic_fetch_add(call->boxcar_count, 1, __ATOMIC_RELAXED);
  if (place >= room) __atomic_fetch_sub(call->boxcar_count, 1, __ATOMIC_RELAXED);
#endif
  if (place < room) call->boxcars[place] = boxcar;
}

/* Reports the best boxcar that ends in the segment from `start`, if it passes the threshold. */
CODEC_FUNCTION void search_segment(const search_call *call, const search_ring *ring,
                                   const search_series *series, const boxcar_scales *scales,
                                   int start) {
  float baseline = baseline_at(series, start), best = 0;
  int best_last = 0, best_width = 0;
  for (int last = start + this_lane(); last < start + SEGMENT; last += GROUP_LANES) {
    int widths = last % STRIDE == STRIDE - 1 ? WIDTHS : NARROW_WIDTHS;
    for (int index = 0; index < widths && last < series->end; index++) {
      int width = boxcar_width(index);
      if (last - width + 1 < series->first) break;
      float value = (float)boxcar_sum(series, last, width);
      if (index < NARROW_WIDTHS) value -= (float)width * baseline;
      float snr = value * scales->scales[index];
      if (snr <= best) continue;
      best = snr;
      best_last = last;
      best_width = width;
    }
  }
  float snr = most_of_lanes(best);
  if (snr < call->threshold) return;
  float earliest = most_of_lanes(best == snr ? (float)(start - best_last) : -SEGMENT);
  if (best != snr || (float)(start - best_last) != earliest) return;
  found_boxcar boxcar = {(ring->position + best_last + 1) * ring->decimation,
                         best_width * ring->decimation, series->beam, series->trial, snr};
  add_boxcar(call, boxcar);
}

#endif
