/* What every variant of the searcher gets in a call. Pointers are device memory. */
#ifndef RYLE_SEARCHER_SEARCHER_ABI_H
#define RYLE_SEARCHER_SEARCHER_ABI_H

#include "core/lanes_abi.h"

/* A ring is followed by a copy of its start, so that a run of this length never wraps. */
enum { RING_MIRROR = 128 };

/* ryle_boxcar, which kernels cannot see. */
typedef struct {
  long long end;
  int width, beam, trial;
  float snr;
} found_boxcar;

typedef struct {
  float power; /* of boxcars of one width, as a multiple of that of white noise */
  float count; /* of the boxcars behind that figure */
} boxcar_noise;

/* The past of the input at one decimation. Times count decimated samples. */
typedef struct {
  signed char *samples; /* [beam][channel][length + RING_MIRROR] */
  long long position;   /* of the call's first sample in the stream */
  int length, head;     /* that sample lies at `head` */
  int decimation, times, valid_times;
  int widths;     /* the boxcars that are tried: the first so many */
  int live_since; /* the first call whose samples these boxcars can reach */
} search_ring;

typedef struct {
  const signed char *samples;
  int *series; /* or NULL */
  int beams, channels, times, trials;
  int number;     /* of the call, from 1 */
  int *last_live; /* [beam][channel]: the latest call in which the channel was not all 0 */
  /* For boxcars. */
  const int *reaches;  /* [trial]: the greatest lag */
  unsigned *past_sums; /* [beam][trial][KEPT_SUMS] */
  boxcar_noise *noise; /* [beam][trial][WIDTHS] */
  found_boxcar *boxcars;
  int *boxcar_count, max_boxcars;
  float threshold;
} search_call;

CODEC_FUNCTION signed char *ring_row(const search_ring *ring, long long row) {
  return ring->samples + row * (ring->length + RING_MIRROR);
}

/* Where a time lies that counts from the call's first. */
CODEC_FUNCTION int ring_index(const search_ring *ring, int time) {
  int index = ring->head + time;
  return index < 0 ? index + ring->length : index >= ring->length ? index - ring->length : index;
}

/* A sum of samples, scaled back to the noise of one. Adding 1.5 * 2^23 rounds without bias. */
CODEC_FUNCTION signed char decimated(int sum, float scale) {
  int rounded = (int)((float)sum * scale + 12582912.0f) - 12582912;
  return (signed char)(rounded < -127 ? -127 : rounded > 127 ? 127 : rounded);
}

/* 1 / sqrt(decimation), to 8 bits: a product with it is exact, whether or not it is fused. */
CODEC_FUNCTION float decimation_scale(int decimation) {
  float scale = 1;
  for (; decimation >= 4; decimation /= 4) scale /= 2;
  return decimation == 2 ? scale * (181.0f / 256) : scale;
}

#endif
