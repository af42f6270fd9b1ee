/* What every variant of the dedisperser gets, and the formulas that C and CUDA share.
 *
 * A series is (channel * receivers + receiver) * polarizations + pol. A
 * "relative" sample index counts from the call's first sample: the negative ones are in the
 * history. All but `*position` stay the same when a CUDA graph replays a call. */
#ifndef RYLE_DEDISPERSER_DEDISPERSER_ABI_H
#define RYLE_DEDISPERSER_DEDISPERSER_ABI_H

#include "core/codec.h"

/* In the history, these bits (a NaN) stand for a flagged sample. */
#define DEDISPERSER_LOST 0xffffffffu

/* The values of ryle_detection. */
enum { DETECT_VOLTAGES, DETECT_I, DETECT_IQUV, DETECT_COHERENCY };

/* Of one DM and output channel. */
typedef struct {
  double strength;  /* K DM / centre^2, in seconds */
  double centre;    /* Hz */
  double bin_width; /* Hz */
  double slope;     /* turns a bin: the part of the channel's delay that is no whole output */
} chirp_terms;

/* The segments of one call, in every series. Pointers are device memory. */
typedef struct {
  const void *samples;
  const unsigned char *flags;  /* or NULL */
  long long first_time, times; /* in the buffer; relative samples from `times` on are lost */
  long long *position;         /* the stream's samples before this call */
  float *history;              /* [series][sample index % its length][part], not conjugated */
  const chirp_terms *chirps;   /* [dm][output channel] */

  long long start; /* the first segment's first sample, relative */
  long long segments;

  /* Both point at the first segment's first output. Rows are `output_stride` outputs apart. */
  void *output;                /* [dm][receiver][product][output channel][time] */
  unsigned char *output_flags; /* or NULL; [dm][receiver][output channel][time] */
  long long output_stride;
} dedisperser_span;

/* Holds rows of outputs or of flags back, each by its own count, so that all channels line up. */
typedef struct {
  const long long *position;
  const long long *holds; /* [dm][output channel] */
  long long start;        /* the span's */
  long long dm_rows;      /* the rows of one DM; the channel varies fastest */
  long long item_bytes;   /* 1, 4 or 8 */
  const void *fresh;      /* `count` items of each row, from this call */
  long long fresh_stride, count;
  void *ring;        /* [row][output index % the longest hold] */
  long long skipped; /* at the stream's start, when some channels have nothing to give yet */
  void *to;          /* gets count - skipped items of each row; or NULL */
  long long to_stride;
} delay_line;

/* The chirp at a signed bin of an output channel is exp(2 pi i turns). The result is within +-1/2,
 * and only then fit for single precision. */
CODEC_FUNCTION double chirp_turns(const chirp_terms *terms, int bin) {
  double offset = bin * terms->bin_width, turns = bin * terms->slope;
  if (terms->strength != 0) turns -= terms->strength * offset * offset / (terms->centre + offset);
  return turns - (double)(long long)(turns + (turns < 0 ? -0.5 : 0.5));
}

/* The signed bin at an index of a transform in natural order. */
CODEC_FUNCTION int signed_bin(int index, int length) {
  return index < (length + 1) / 2 ? index : index - length;
}

/* One product, from the coherencies |X|^2, |Y|^2 and conj(X) Y or from their sums. */
CODEC_FUNCTION float detected_product(int detection, int product, float xx, float yy, float real,
                                      float imag) {
  int stokes = detection != DETECT_COHERENCY;
  if (product == 0) return stokes ? xx + yy : xx;
  if (product == 1) return stokes ? xx - yy : yy;
  return (stokes ? 2.0f : 1.0f) * (product == 2 ? real : imag);
}

#endif
