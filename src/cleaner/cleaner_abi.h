/* What every variant of the cleaner gets, and the steps that C and CUDA share.
 *
 * A row is one channel of one beam. The steps of a window are measure_row, judge_row, add_channels
 * and screen_times; then the same again for the beams that had times left out, whose means those
 * times had biased; and last write_row. Pointers are device memory. */
#ifndef RYLE_CLEANER_CLEANER_ABI_H
#define RYLE_CLEANER_CLEANER_ABI_H

#include "core/lanes_abi.h"

enum {
  CLEANER_THREADS = 256,
  GATHER_TILE = 32,
  PIECE = 16,            /* the times whose mean and variance are taken together */
  FULL_GAIN = 255,       /* a gain is this times the root of a sample's weight */
  MEAN_MEMORY = 1 << 17, /* the times behind a channel's mean: many of the widest boxcars */
  OUTPUT_NOISE = 8,
  MOST_COMPARED = 128, /* channels, to judge one */
  BROADBAND_SIGMAS = 6,
};

typedef struct {
  long long beam, product, channel, time;
} power_strides;

/* A call's samples. Without `powers`, they are all missing. */
typedef struct {
  const void *powers;
  const float *weights;
  const unsigned char *flags;
  power_strides strides, weight_strides, flag_strides;
  int bytes, products;   /* whether the powers are bytes; and how many add up */
  int first_time, times; /* in the window */
  float scale;
} cleaner_input;

typedef struct {
  float mean, variance, weight; /* the variance is 0 if the piece has too few samples */
} piece_noise;

typedef struct {
  float mean, variance, weight, pieces;
  float redness; /* the power of the pieces' means, clipped; 1 for white noise */
  float peak;    /* the greatest of them, in sigmas */
} row_noise;

typedef struct {
  float mean, weight; /* over this and earlier windows */
  float scale;        /* to a standard deviation of 1; 0 if the row is left out */
} row_level;

typedef struct {
  double masked, missing, broadband, count, squares, cubes;
} row_counters;

typedef struct {
  int beams, channels, times, valid_times;
  int keep_channels, keep_broadband, second_pass;
  unsigned position;           /* of the window, modulo 2^32 */
  const unsigned char *masked; /* [channel] */
  float *values;               /* [row][time] */
  unsigned char *gains;        /* the same */
  piece_noise *pieces;         /* [row][time / PIECE] */
  row_noise *noise;            /* these four are [row] */
  row_level *levels, *past_levels;
  row_counters *counters;
  /* These are [beam][time]: the mean of the normalised channels, which screen_times turns into what
   * is subtracted from them; the weight of that mean; and 0 where the time is left out, else 1. */
  float *common, *common_weights, *kept;
  /* The same: the difference of the two halves of the band, scaled to the noise of that mean. A
   * burst is in one half at a time, and so raises both alike. Broadband interference raises only
   * the mean. */
  float *tilts;
  int *any_left_out; /* [beam] */
  signed char *output;
} cleaner_window;

typedef struct {
  cleaner_window window;
  cleaner_input input;
} gather_args;

CODEC_FUNCTION long long offset_of(const power_strides *strides, int beam, int channel, int time) {
  return beam * strides->beam + channel * strides->channel + time * strides->time;
}

CODEC_FUNCTION float power_at(const cleaner_input *input, long long offset) {
  return input->bytes ? (float)((const unsigned char *)input->powers)[offset]
                      : ((const float *)input->powers)[offset];
}

/* Gives the gain. The value is 0 if that is. */
CODEC_FUNCTION int load_power(const cleaner_input *input, int beam, int channel, int time,
                              float *value) {
  *value = 0;
  if (!input->powers) return 0;
  long long offset = offset_of(&input->strides, beam, channel, time);
  float power = power_at(input, offset);
  if (input->products == 2) power += power_at(input, offset + input->strides.product);
  power *= input->scale;
  if (!(fabsf(power) < 3e38f)) return 0;
  if (input->flags && input->flags[offset_of(&input->flag_strides, beam, channel, time)]) return 0;
  int gain = FULL_GAIN;
  if (input->weights) {
    float weight = input->weights[offset_of(&input->weight_strides, beam, channel, time)];
    if (!(weight >= 1)) gain = weight > 0 ? (int)(FULL_GAIN * sqrtf(weight) + 0.5f) : 0;
  }
  if (gain) *value = power;
  return gain;
}

CODEC_FUNCTION void store_power(const cleaner_window *window, int beam, int channel, int time,
                                float value, int gain) {
  long long index = ((long long)beam * window->channels + channel) * window->times + time;
  window->values[index] = value;
  window->gains[index] = (unsigned char)gain;
  if (channel == 0) window->kept[(long long)beam * window->times + time] = 1;
}

CODEC_FUNCTION bool is_settled(const cleaner_window *window, int beam) {
  return window->second_pass && !window->any_left_out[beam];
}

/* A piece that is constant stands for a gap, in a format that cannot mark one, and loses its gains.
 */
CODEC_FUNCTION piece_noise measure_piece(const float *values, unsigned char *gains,
                                         const float *kept) {
  float weight = 0, sum = 0, squares = 0, count = 0, first = 0;
  for (int t = 0; t < PIECE && first == 0; t++) first = values[t];
  VECTOR_SUMS(weight, sum, squares, count)
  for (int t = 0; t < PIECE; t++) {
    float gain = (float)gains[t] * kept[t], share = gain * (1.0f / FULL_GAIN);
    float deviation = share * (values[t] - first);
    count += (float)(gains[t] != 0) * kept[t];
    weight += share * share;
    sum += share * deviation;
    squares += deviation * deviation;
  }
  piece_noise piece = {0, 0, 0};
  for (int t = 0; t < PIECE && squares == 0 && count >= 0.5f * PIECE; t++) gains[t] = 0;
  if (count < 2) return piece;
  piece.mean = first + sum / weight;
  piece.variance = greater(squares - sum * (sum / weight), 0) / (count - 1);
  piece.weight = weight;
  return piece;
}

/* The variance above which a piece holds interference: 12 times their geometric mean, which a few
 * loud ones hardly move. Noise of one degree of freedom stays under it. */
CODEC_FUNCTION float loud_variance(const piece_noise *pieces, int count) {
  float logs = 0, measured = 0;
  for (int i = this_lane(); i < count; i += GROUP_LANES) {
    if (!(pieces[i].variance > 0 && pieces[i].variance < 3e38f)) continue;
    logs += logf(pieces[i].variance);
    measured++;
  }
  measured = sum_of_lanes(measured);
  logs = sum_of_lanes(logs);
  return measured > 0 ? 12 * expf(logs / measured) : 0;
}

/* Moves the mean to that of the calm pieces within `reach` of it, and gives their mean distance
 * from where it was. */
CODEC_FUNCTION float refine_noise(const piece_noise *pieces, int count, float loud, float reach,
                                  row_noise *noise) {
  float sum = 0, distance = 0, variance = 0, weight = 0, taken = 0;
  for (int i = this_lane(); i < count; i += GROUP_LANES) {
    piece_noise piece = pieces[i];
    float deviation = piece.mean - noise->mean;
    if (!(piece.variance > 0 && piece.variance < loud && fabsf(deviation) <= reach)) continue;
    sum += piece.weight * deviation;
    distance += piece.weight * fabsf(deviation);
    variance += piece.weight * piece.variance;
    weight += piece.weight;
    taken++;
  }
  noise->weight = weight = sum_of_lanes(weight);
  noise->pieces = sum_of_lanes(taken);
  if (weight == 0) return 0;
  noise->mean += sum_of_lanes(sum) / weight;
  noise->variance = sum_of_lanes(variance) / weight;
  return sum_of_lanes(distance) / weight;
}

CODEC_FUNCTION void measure_row(const cleaner_window *window, int row) {
  int beam = row / window->channels, count = window->times / PIECE;
  if (is_settled(window, beam)) return;
  long long start = (long long)row * window->times;
  const float *kept = window->kept + (long long)beam * window->times;
  piece_noise *pieces = window->pieces + start / PIECE;
  for (int i = this_lane(); i < count; i += GROUP_LANES)
    pieces[i] = measure_piece(window->values + start + i * PIECE, window->gains + start + i * PIECE,
                              kept + i * PIECE);
  row_noise noise = {0, 0, 0, 0, 0, 0};
  float loud = loud_variance(pieces, count), redness = 0, peak = 0, measured = 0;
  refine_noise(pieces, count, loud, 3e38f, &noise);
  float distance = refine_noise(pieces, count, loud, 3e38f, &noise);
  /* Clipping must not bias the mean of skewed noise, since all channels' biases add up. */
  for (int round = 0; round < 2 && noise.weight > 0; round++)
    distance = refine_noise(pieces, count, loud, 10 * distance + sqrtf(noise.variance) / 4, &noise);
  for (int i = this_lane(); i < count && noise.weight > 0; i += GROUP_LANES) {
    if (pieces[i].variance == 0) continue;
    float deviation = pieces[i].mean - noise.mean;
    float power = deviation / noise.variance * deviation * pieces[i].weight;
    redness += lesser(power, 4);
    peak = greater(power, peak);
    measured++;
  }
  const float gaussian_share = 0.9205f; /* of its power that the clipping leaves */
  noise.redness = sum_of_lanes(redness) / (gaussian_share * greater(sum_of_lanes(measured), 1));
  noise.peak = sqrtf(most_of_lanes(peak));
  if (this_lane() == 0) window->noise[row] = noise;
}

/* Whether most of the channels from `first` to before `end` are under these limits. */
CODEC_FUNCTION bool most_are_under(const row_noise *channels, int first, int end, float redness,
                                   float peak) {
  int step = (end - first + MOST_COMPARED - 1) / MOST_COMPARED, votes = 0;
  for (int i = first; i < end; i += step)
    if (channels[i].weight > 0)
      votes += channels[i].redness < redness && channels[i].peak < peak ? 1 : -1;
  return votes > 0;
}

/* A bright burst also makes a peak, but in its neighbours too. */
CODEC_FUNCTION bool has_interference(const row_noise *channels, int count, int channel) {
  row_noise own = channels[channel];
  float margin = 1.3f + 8 / sqrtf(own.pieces);
  if (own.redness > margin && most_are_under(channels, 0, count, own.redness / margin, 3e38f))
    return true;
  int reach = count / 16 > 4 ? count / 16 : 4, first = channel - reach, end = channel + reach + 1;
  return own.peak > 6 && most_are_under(channels, first > 0 ? first : 0, end < count ? end : count,
                                        3e38f, own.peak / 2);
}

/* A mean that has clearly moved, as when a gain was changed, forgets its past. */
CODEC_FUNCTION void judge_row(const cleaner_window *window, int row) {
  int beam = row / window->channels, channel = row % window->channels;
  if (is_settled(window, beam)) return;
  row_noise own = window->noise[row];
  row_level level = window->past_levels[row];
  level.scale = 0;
  if (own.weight > 0 && !window->masked[channel] &&
      (window->keep_channels ||
       !has_interference(window->noise + row - channel, window->channels, channel))) {
    float step = own.mean - level.mean, past = lesser(level.weight, MEAN_MEMORY);
    level.scale = 1 / sqrtf(own.variance);
    if (past > 0 && fabsf(step) * level.scale > 5 * sqrtf(1 / past + 1 / own.weight)) past = 0;
    level.weight = past + own.weight;
    level.mean = past > 0 ? level.mean + step * (own.weight / level.weight) : own.mean;
  }
  window->levels[row] = level;
}

CODEC_FUNCTION float normalised(float value, row_level level) {
  const float most = 1000; /* a wild value is held to this, so that sums of it stay finite */
  return lesser(greater((value - level.mean) * level.scale, -most), most);
}

/* Adds the lower (0) or the upper (1) half of the channels. */
CODEC_FUNCTION void add_half(const cleaner_window *window, int beam, int half, int first, int times,
                             float *sums, float *weights) {
  for (int t = 0; t < times; t++) sums[t] = weights[t] = 0;
  LOADS_AHEAD
  for (int channel = half * window->channels / 2; channel < (half + 1) * window->channels / 2;
       channel++) {
    long long row = (long long)beam * window->channels + channel;
    const float *values = window->values + row * window->times + first;
    const unsigned char *gains = window->gains + row * window->times + first;
    row_level level = window->levels[row];
    float per_gain = level.scale > 0 ? 1.0f / (FULL_GAIN * FULL_GAIN) : 0;
    VECTOR_LOOP
    for (int t = 0; t < times; t++) {
      float weight = (float)gains[t] * (float)gains[t] * per_gain;
      sums[t] += weight * normalised(values[t], level);
      weights[t] += weight;
    }
  }
}

/* `room` is for 4 * times values. */
CODEC_FUNCTION void add_channels(const cleaner_window *window, int beam, int first, int times,
                                 float *room) {
  if (is_settled(window, beam)) return;
  float *sums[] = {room, room + times}, *weights[] = {room + 2 * times, room + 3 * times};
  add_half(window, beam, 0, first, times, sums[0], weights[0]);
  add_half(window, beam, 1, first, times, sums[1], weights[1]);
  long long start = (long long)beam * window->times + first;
  for (int t = 0; t < times; t++) {
    float weight = weights[0][t] + weights[1][t];
    float both = sqrtf(weights[0][t] * weights[1][t]);
    window->common[start + t] = weight > 0 ? (sums[0][t] + sums[1][t]) / weight : 0;
    window->common_weights[start + t] = weight;
    window->tilts[start + t] =
        both > 0 ? (sums[0][t] / weights[0][t] - sums[1][t] / weights[1][t]) * both / weight : 0;
  }
}

typedef struct {
  float centre, power, count;
} common_noise;

/* Of the means or the tilts over `length` times, in units of white noise. Values are clipped at 1.5
 * sigma, so that a third of them may be interference. The centre is 0, or lower: a bright burst
 * raises the channels' means, and so lowers all else. */
CODEC_FUNCTION common_noise measure_common(const cleaner_window *window, const float *values,
                                           int beam, int length) {
  const float gaussian_share = 0.7785f;
  long long start = (long long)beam * window->times;
  common_noise noise = {0, 1, 0};
  for (int round = 0; round < 32; round++) {
    float most = 1.5f * sqrtf(noise.power), shift = 0, power = 0, count = 0;
    for (int first = this_lane() * length; first < window->times; first += GROUP_LANES * length) {
      float sum = 0, weight = 0;
      for (long long t = start + first; t < start + first + length; t++) {
        sum += values[t] * window->common_weights[t] * window->kept[t];
        weight += window->common_weights[t] * window->kept[t];
      }
      if (weight == 0) continue;
      float deviation = lesser(greater(sum / sqrtf(weight) - noise.centre, -most), most);
      shift += deviation;
      power += deviation * deviation;
      count++;
    }
    count = greater(sum_of_lanes(count), 1);
    common_noise before = noise;
    noise.centre = lesser(noise.centre + sum_of_lanes(shift) / count, 0);
    noise.power = greater(sum_of_lanes(power) / (gaussian_share * count), 1);
    noise.count = count;
    if (fabsf(noise.power / before.power - 1) < 0.03f &&
        fabsf(noise.centre - before.centre) < 0.03f * most)
      break;
  }
  return noise;
}

CODEC_FUNCTION void screen_times(const cleaner_window *window, int beam) {
  if (is_settled(window, beam)) return;
  long long start = (long long)beam * window->times;
  common_noise noise = measure_common(window, window->common, beam, 1);
  float left_out = 0;
  for (long long t = start + this_lane(); t < start + window->times; t += GROUP_LANES) {
    float mean = window->common[t], weight = window->common_weights[t];
    float deviation = mean * sqrtf(weight) - noise.centre;
    if (weight == 0 || deviation * deviation <= BROADBAND_SIGMAS * BROADBAND_SIGMAS * noise.power ||
        fabsf(window->tilts[t]) > 0.7f * fabsf(mean))
      continue;
    window->kept[t] = 0;
    left_out = 1;
  }
  left_out = most_of_lanes(left_out);
  if (this_lane() == 0 && !window->second_pass) window->any_left_out[beam] = left_out > 0;
  /* Less three standard errors, so that white noise keeps its bursts at low DMs whole. */
  noise = measure_common(window, window->common, beam, PIECE);
  float redness = noise.power / measure_common(window, window->tilts, beam, PIECE).power;
  redness = greater(redness / (1 + 5 / sqrtf(noise.count)), 1);
  for (long long t = start + this_lane(); t < start + window->times; t += GROUP_LANES)
    window->common[t] *= 1 - 1 / (redness * redness);
}

/* From 0 to 1. Plain rounding would give a channel of few levels a mean that is not 0. */
CODEC_FUNCTION float dither(unsigned row, unsigned time) {
  unsigned bits = time * 0x9e3779b1u + row * 0x85ebca77u;
  bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
  return ((float)(int)(bits >> 20) + 0.5f) * (1.0f / 4096);
}

CODEC_FUNCTION void write_row(const cleaner_window *window, int row) {
  int times = window->times;
  long long start = (long long)row * times,
            beam_start = (long long)(row / window->channels) * times;
  const float *values = window->values + start;
  const float *common = window->common + beam_start, *kept = window->kept + beam_start;
  const unsigned char *gains = window->gains + start;
  signed char *output = window->output + start;
  unsigned position = window->position;
  row_level level = window->levels[row];
  float per_gain = level.scale > 0 ? (float)OUTPUT_NOISE / FULL_GAIN : 0;
  float present = 0, count = 0, squares = 0, cubes = 0;
  VECTOR_SUMS(present, count, squares, cubes)
  for (int t = this_lane(); t < times; t += GROUP_LANES) {
    float value = (float)gains[t] * kept[t] * per_gain * (normalised(values[t], level) - common[t]);
    value = lesser(greater(value, -127), 127);
    output[t] =
        (signed char)((int)(value + 128 + dither((unsigned)row, position + (unsigned)t)) - 128);
    value = lesser(greater(value, -6 * OUTPUT_NOISE), 6 * OUTPUT_NOISE);
    present += (float)(gains[t] != 0);
    count += (float)(gains[t] != 0) * kept[t];
    squares += value * value;
    cubes += value * value * value;
  }
  present = sum_of_lanes(present);
  count = sum_of_lanes(count);
  squares = sum_of_lanes(squares);
  cubes = sum_of_lanes(cubes);
  if (this_lane() != 0) return;
  row_counters *counters = &window->counters[row];
  window->past_levels[row] = level;
  if (level.scale == 0 && present > 0) {
    counters->masked += window->valid_times;
    return;
  }
  counters->missing += window->valid_times - (double)present;
  counters->broadband += present - count;
  counters->count += count;
  counters->squares += squares;
  counters->cubes += cubes;
}

#endif
