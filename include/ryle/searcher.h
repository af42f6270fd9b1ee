/* The searcher: dedisperses powers at many DMs, and finds the boxcars that stand out of the noise.
 *
 * A searcher serves one stream of bytes, as a cleaner writes them. The noise of a channel has a
 * mean of 0 and a standard deviation of RYLE_CLEAN_NOISE, and what is missing is 0. The sums are
 * integers, and the same on every device. A channel's delay is within one sample of the true one.
 * Planned trials allow up to 1.75 where a channel smears a pulse over 2.5 samples or more. */
#ifndef RYLE_SEARCHER_H
#define RYLE_SEARCHER_H

#include <ryle/cleaner.h>

typedef struct ryle_searcher ryle_searcher;

enum {
  RYLE_SEARCH_TIME_STEP = 128,
  RYLE_WIDEST_BOXCAR = 4096,
  RYLE_SEARCH_RECALL = 2048, /* see ryle_searcher_read */
};

typedef struct {
  size_t size;
  int64_t beams; /* each is searched alone; default 1 */
  int64_t channels;
  /* In each call: a multiple of RYLE_SEARCH_TIME_STEP. The more factors of 2 it has beyond that,
   * the further high DMs can be decimated, which saves work. */
  int64_t times;
  double sample_seconds;
  const double *frequencies; /* in host memory, [channel]: the centres in Hz, in any order */
  double channel_width;      /* in Hz; default: the mean distance between the centres */
  double coherent_dm;        /* the DM whose smearing within the channels has been removed */

  /* The trial DMs, in pc / cm^3, cover this range. Their steps and decimation cost the narrowest
   * pulse at most the share `loss` of its signal-to-noise ratio; default 0.07. */
  double first_dm, last_dm, loss;
  const double *dms; /* or, in host memory, dm_count of them, rising; these are not decimated */
  int64_t dm_count;
  bool with_zero_dm; /* start with a trial at DM 0, by which interference can be told */

  /* The least signal-to-noise ratio of a boxcar. With 0 the searcher only dedisperses. */
  double threshold;
  /* Boxcars are 1, 2, 3, 4, 6, 8, 12, ... samples wide, up to this; default RYLE_WIDEST_BOXCAR. */
  int64_t widest;
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_searcher_config;

typedef struct {
  double dm;
  double sweep;       /* the samples by which the lowest channel is later than the highest */
  int64_t decimation; /* samples of the input in one of the trial's series: a power of 2 */
} ryle_search_trial;

/* The best boxcar of those that end in 32 samples of a series. It lies wholly within the stream. */
typedef struct {
  int64_t end;   /* in the lowest channel, it covers the samples from end - width to before end */
  int32_t width; /* both count samples of the input */
  int32_t beam, trial;
  float snr;
} ryle_boxcar;

/* The pointers are device memory, aligned to 16 bytes. */
typedef struct {
  size_t size;
  const int8_t *samples; /* [beam][channel][time] */
  int64_t times;         /* that are there; 0 is all, and fewer end the stream */
  /* Optional: [beam][trial][time]. A trial fills times / decimation of its row. Value t is the sum
   * along the sweep that reaches the lowest channel at time t, with zeros before the stream. */
  int32_t *series;
  /* With a threshold: room for max_boxcars, which come in any order, and their number. Past half of
   * the room the threshold rises, so that the strongest always find a place. */
  ryle_boxcar *boxcars;
  int32_t *boxcar_count;
} ryle_searcher_args;

typedef struct {
  size_t size;
  const char *variant;
  const ryle_search_trial *trials; /* these live as long as the searcher */
  int64_t trial_count;
  int64_t sample_bytes, series_bytes, max_boxcars;
  int64_t scratch_bytes; /* device memory that the searcher holds */
} ryle_searcher_info;

RYLE_API ryle_status ryle_searcher_create(ryle_device *device, const ryle_searcher_config *config,
                                          ryle_searcher **searcher);
RYLE_API void ryle_searcher_destroy(ryle_searcher *searcher);
RYLE_API ryle_status ryle_searcher_describe(const ryle_searcher *searcher,
                                            ryle_searcher_info *info);

/* Value t of a trial's series adds sample t - lags[channel] of each channel, both decimated. */
RYLE_API ryle_status ryle_searcher_lags(const ryle_searcher *searcher, int64_t trial,
                                        int64_t *lags);

/* The separate events in which Gaussian noise is expected to pass the threshold, in all beams of a
 * stream of so many samples. */
RYLE_API double ryle_searcher_false_alarms(const ryle_searcher *searcher, int64_t times);

/* Only enqueues. The position in the stream is that of the call, so a CUDA graph of it is good for
 * one launch. */
RYLE_API ryle_status ryle_searcher_run(ryle_searcher *searcher, ryle_stream stream,
                                       const ryle_searcher_args *args);

/* Waits for the stream, and copies to host memory, as [channel][time], the samples that make up
 * values `first` onward of a trial's series. These count decimated samples from the stream's start,
 * and must lie in the latest call or the RYLE_SEARCH_RECALL before it. */
RYLE_API ryle_status ryle_searcher_read(const ryle_searcher *searcher, ryle_stream stream,
                                        int64_t beam, int64_t trial, int64_t first, int64_t times,
                                        int8_t *samples);

/* Starts a new stream. */
RYLE_API ryle_status ryle_searcher_reset(ryle_searcher *searcher, ryle_stream stream);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_searcher_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
