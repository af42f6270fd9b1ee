/* The flagger: finds interference in channelised samples by their spectral kurtosis.
 *
 * Each block of times of one input and channel is tested alone, so a flagger holds no state. */
#ifndef RYLE_FLAGGER_H
#define RYLE_FLAGGER_H

#include <ryle/device.h>
#include <ryle/samples.h>

typedef struct ryle_flagger ryle_flagger;

/* A block with fewer valid complex samples than this passes untested. */
enum { RYLE_FLAGGER_MIN_TIMES = 32 };

typedef struct {
  size_t size;
  ryle_type type; /* of real samples, each two in a row count as a complex one */
  ryle_encoding encoding;
  uint32_t order;
  int64_t receivers;
  int64_t polarizations;     /* 1, the default, or 2 */
  int64_t channels;          /* default 1 */
  int64_t times;             /* in a buffer of samples */
  const ryle_layout *layout; /* default: blocked */
  int64_t flag_times;        /* of the incoming flags, as for the correlator; 0 if there are none */
  int64_t flag_channels;     /* default 1 */
  int64_t block_times;       /* tested together: 32 to 65536, default 256 */
  /* The times that one output flag covers. It divides block_times, which is its default. With the
   * flag_times of the incoming flags, a lost sample costs no valid ones. */
  int64_t output_flag_times;
  /* Give at most one. The first is the share of blocks of Gaussian noise that get flagged, half at
   * each end. The second gives it as that of a normal variable beyond +-sigma; default 3. */
  double false_alarm, sigma;
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_flagger_config;

/* What the test found in one block. */
typedef struct {
  float power;  /* the mean of its valid samples; 0 if it was not tested */
  int32_t side; /* 0 if it passed, -1 if its kurtosis is too low, and else 1 */
} ryle_flagger_finding;

/* The pointers are device memory. Samples are aligned to 16 bytes. */
typedef struct {
  size_t size;
  const void *samples;
  int64_t first_time; /* a multiple of output_flag_times; blocks start here */
  int64_t times;      /* 0 is all the rest; the last block may be short */
  /* Optional, as the correlator takes them. Flagged samples take no part in the test. */
  const uint8_t *flags;
  /* [channel][receiver][pol][time / output_flag_times], rounded up, for the whole buffer: what a
   * correlator takes with flag_channels = 1. It is 1 where the block failed or a sample came in
   * flagged, and else 0. Only the flags of the call's times are written. */
  uint8_t *output_flags;
  /* Both are optional, and [channel][receiver][pol][the call's blocks]. A caller that judges for
   * itself asks for the findings, and calls again with its verdicts, in which 1 fails a block. */
  ryle_flagger_finding *findings;
  const uint8_t *verdicts;
} ryle_flagger_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t sample_bytes, flag_bytes, output_flag_bytes;
  int64_t scratch_bytes; /* device memory that the flagger holds */
  int64_t output_flag_times;
  double lower, upper; /* a whole block fails if its kurtosis, 1 for noise, lies outside these */
} ryle_flagger_info;

typedef struct {
  size_t size;
  int64_t tested, failed; /* blocks */
} ryle_flagger_counters;

RYLE_API ryle_status ryle_flagger_create(ryle_device *device, const ryle_flagger_config *config,
                                         ryle_flagger **flagger);
RYLE_API void ryle_flagger_destroy(ryle_flagger *flagger);
RYLE_API ryle_status ryle_flagger_describe(const ryle_flagger *flagger, ryle_flagger_info *info);

/* Only enqueues, so a CUDA graph can capture it. Calls may overlap on several streams. */
RYLE_API ryle_status ryle_flagger_run(ryle_flagger *flagger, ryle_stream stream,
                                      const ryle_flagger_args *args);

/* Waits for the stream, then reads the counters and clears them. */
RYLE_API ryle_status ryle_flagger_read_counters(ryle_flagger *flagger, ryle_stream stream,
                                                ryle_flagger_counters *counters);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_flagger_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
