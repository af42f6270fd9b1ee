/* The parts of the filter's selftest. */
#ifndef RYLE_CHECKS_SELFTEST_FILTER_H
#define RYLE_CHECKS_SELFTEST_FILTER_H

#include "cases/filtering.h"
#include "selftest/selftest.h"

enum { STREAM_BUFFERS = 2, STREAM_PIECES = 3, STREAM_UPDATES = 3 };

typedef struct {
  int buffer;
  int64_t first_time, times;
} stream_piece;

/* A made-up stream in host memory: pieces of its buffers, one after another. */
typedef struct {
  uint8_t *samples[STREAM_BUFFERS], *flags[STREAM_BUFFERS];
  int64_t sample_bytes, flag_bytes;
  stream_piece pieces[STREAM_PIECES];
  int64_t spectra; /* in all, with the flushed ones */
  ryle_filter_delays delays[STREAM_UPDATES];
  ryle_filter_gains gains[STREAM_UPDATES];
  double *coefficients;
  float *factors;
} test_stream;

/* Also sets the problem's scale and output_times. Flagged samples are NaN where they can be. */
ryle_status make_stream(filtering *problem, uint64_t *random, test_stream *stream);
void free_stream(test_stream *stream);

/* What a filter made of a stream, in host memory. */
typedef struct {
  uint8_t *output, *flags;
  ryle_filter_counters counters;
} stream_result;

/* Fails with the first difference that rounding does not explain. */
ryle_status compare_results(const filtering *problem, const ryle_filter_info *info,
                            const stream_result *got, const stream_result *expected);

/* Fails unless the two are the same to the bit. */
ryle_status compare_cuts(const filtering *problem, const ryle_filter_info *info,
                         const stream_result *cut, const stream_result *whole);

extern const selftest_problems filter_problems;

/* Tests every target with tones, against physics rather than the reference. */
ryle_status qualify_filters(selftest_case *test, filtering *problem);

#endif
