/* Folding: detected samples are added to the bins of a pulsar's phase.
 *
 * A folder serves one stream of samples, which calls may cut anywhere. Sample indices count from
 * the stream's start. Bin b takes the samples whose phase lies from b / bins to before
 * (b + 1) / bins of a turn. Phases and sums are in double precision. A phase that is on an edge
 * but for rounding counts as on it. */
#ifndef RYLE_FOLDER_H
#define RYLE_FOLDER_H

#include <ryle/device.h>

typedef struct ryle_folder ryle_folder;

enum { RYLE_MAX_PHASE_TERMS = 32 };

typedef struct {
  size_t size;
  /* Samples are f32, as a dedisperser writes them: [receiver][product][channel][time]. The first
   * three default to 1. Trial DMs count as receivers. */
  int64_t receivers, products, channels;
  int64_t times;         /* in a buffer of samples */
  double sample_seconds; /* from one sample to the next */
  int64_t bins;          /* in a turn */
  /* In seconds. Sample 0 has phase 0, until ryle_folder_set_phase gives a model, whose period must
   * be within 1% of this one. */
  double period;
  /* Optional, in host memory, [channel]: the seconds by which each is late. */
  const double *delays;
  /* A sub-integration has so many samples, or else so many turns: 1 gives single pulses. Number k
   * then starts at phase k * turns, and samples before phase 0 are left out. With neither, the
   * stream is one sub-integration. */
  int64_t subintegration_times, subintegration_turns;
  const char *variant; /* default: the fastest that accepts the problem */
  /* A sample is added, and counted, this many times its weight, to the nearest whole number. So a
   * sum over its count is the weighted mean. It is 1, the default, to 2^20. */
  int64_t weight_steps;
} ryle_folder_config;

/* The pointers are device memory, aligned to 8 bytes. */
typedef struct {
  size_t size;
  const float *samples;
  int64_t first_time;   /* in the buffer */
  int64_t times;        /* 0 is not none, but the default: to the buffer's end */
  const uint8_t *flags; /* optional: [receiver][channel][time]; flagged samples are left out */
  /* These get the sub-integrations that the call completes. */
  double *sums;         /* [sub-integration][receiver][product][channel][bin] */
  int64_t *counts;      /* [sub-integration][receiver][channel][bin]: the samples in each sum */
  const float *weights; /* optional, shaped like the flags: from 0 to 1, the default */
} ryle_folder_args;

/* The phase in turns is the sum of coefficients[k] t^k, where t is in seconds since sample `epoch`.
 * It is good to 1e-6 turn while it stays under 10^9 turns. */
typedef struct {
  size_t size;
  int64_t from;               /* the first sample to which it applies; not in the past */
  double epoch;               /* in samples; it may lie between two, or before the stream */
  int64_t terms;              /* 2 to RYLE_MAX_PHASE_TERMS */
  const double *coefficients; /* host memory */
  /* 0, or the config's: the coefficients are then [channel][terms], and its delays only tell how
   * far apart the phases may be. Such a model waits for the stream as it comes and as it goes. */
  int64_t channels;
} ryle_folder_phase;

typedef struct {
  size_t size;
  const char *variant;
  int64_t sample_bytes, flag_bytes;
  int64_t max_subintegrations;    /* that one call or a flush completes */
  int64_t sum_bytes, count_bytes; /* of that many */
  int64_t scratch_bytes;          /* device memory that the folder holds */
  int64_t latency; /* the samples by which a sub-integration's end may be known late */
} ryle_folder_info;

RYLE_API ryle_status ryle_folder_create(ryle_device *device, const ryle_folder_config *config,
                                        ryle_folder **folder);
RYLE_API void ryle_folder_destroy(ryle_folder *folder);
RYLE_API ryle_status ryle_folder_describe(const ryle_folder *folder, ryle_folder_info *info);

/* It copies the coefficients before it returns. Give models in the order of `from`. */
RYLE_API ryle_status ryle_folder_set_phase(ryle_folder *folder, ryle_stream stream,
                                           const ryle_folder_phase *phase);

/* The sub-integrations that the next call completes with `times` samples. */
RYLE_API int64_t ryle_folder_output_count(const ryle_folder *folder, int64_t times);

/* Only enqueues. The phases are those of the call, so a CUDA graph of it is good for one launch. */
RYLE_API ryle_status ryle_folder_run(ryle_folder *folder, ryle_stream stream,
                                     const ryle_folder_args *args);

/* Ends the stream: writes the `subintegrations` that were begun, and resets. It uses only the
 * output members of `args`. */
RYLE_API ryle_status ryle_folder_flush(ryle_folder *folder, ryle_stream stream,
                                       const ryle_folder_args *args, int64_t *subintegrations);

/* Starts a new stream, with the config's period. */
RYLE_API ryle_status ryle_folder_reset(ryle_folder *folder, ryle_stream stream);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_folder_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
