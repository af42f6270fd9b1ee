/* The correlator: sums over time of the products of every pair of inputs, in each channel. */
#ifndef RYLE_CORRELATOR_H
#define RYLE_CORRELATOR_H

#include <ryle/device.h>
#include <ryle/samples.h>

typedef struct ryle_correlator ryle_correlator;

/* Of the correlator, and of tables of antennas. */
enum { RYLE_MAX_RECEIVERS = 16384 };

/* For receivers lo <= hi, the baseline is b = hi (hi + 1) / 2 + lo. */
typedef enum {
  RYLE_TRIANGLE = 0, /* [channel][b][pol][pol], with all four products of autocorrelations */
  RYLE_MATRIX = 1,   /* [channel][input i][input j], where input = receiver * pols + pol */
  RYLE_PARALLEL = 2, /* [channel][b][pol]: XX and YY alone */
} ryle_products;

typedef enum {
  RYLE_CONJUGATE_HI = 0, /* V[b][pol lo][pol hi] = x[lo] conj(x[hi]); V[i][j] = x[i] conj(x[j]) */
  RYLE_CONJUGATE_LO = 1, /* V[b][pol hi][pol lo] = x[hi] conj(x[lo]); V[i][j] = x[j] conj(x[i]) */
} ryle_conjugation;

typedef struct {
  size_t size;
  ryle_type type; /* any sample type; real samples count as having no imaginary part */
  ryle_encoding encoding;
  uint32_t order;
  /* RYLE_CI32 or RYLE_CI64 for whole-numbered samples, and RYLE_CF32 or RYLE_CF64 for any. The
   * default is RYLE_CI32 where that applies, else RYLE_CF32. RYLE_CI32 is refused if one call
   * could overflow it. */
  ryle_type sum_type;
  int64_t receivers;
  int64_t polarizations;     /* 1, the default, or 2 */
  int64_t channels;          /* default 1 */
  int64_t times;             /* in a buffer of samples; calls with `add` make longer sums */
  const ryle_layout *layout; /* default: blocked */
  ryle_products products;
  ryle_conjugation conjugation;
  int64_t flag_times;    /* times that one flag covers; 0 if no call has flags */
  int64_t flag_channels; /* channels that one flag covers; default 1 */
  const char *variant;   /* default: the fastest that accepts the problem */
} ryle_correlator_config;

/* The pointers are device memory. Samples and visibilities are aligned to 16 bytes. */
typedef struct {
  size_t size;
  const void *samples;
  void *visibilities;
  int64_t first_time; /* with `times`, the part of the buffer to sum; the rest may hold anything */
  int64_t times;      /* 0 is not none, but the default: to the buffer's end */
  /* Optional: [channel / flag_channels][receiver][pol][time / flag_times], both rounded up, for
   * the whole buffer. Samples whose flag is not 0 count as zero, whatever they hold. */
  const uint8_t *flags;
  /* Optional: for each visibility, the number of times at which neither input was flagged. It is
   * shaped like the visibilities, but with one channel for each flag_channels. */
  int64_t *counts;
  bool add; /* add to the visibilities and counts, instead of overwriting them */
} ryle_correlator_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t sample_bytes, visibility_bytes, flag_bytes, count_bytes;
  int64_t scratch_bytes; /* device memory that the correlator holds */
  double operations;     /* useful ones in a whole buffer; a complex multiply-add is 8 */
  ryle_type sum_type;
} ryle_correlator_info;

typedef struct {
  size_t size;
  bool overflowed; /* adding to an integer sum wrapped it, so that it is wrong */
} ryle_correlator_counters;

/* Validates, picks a variant, compiles and allocates. */
RYLE_API ryle_status ryle_correlator_create(ryle_device *device,
                                            const ryle_correlator_config *config,
                                            ryle_correlator **correlator);
RYLE_API void ryle_correlator_destroy(ryle_correlator *correlator);
RYLE_API ryle_status ryle_correlator_describe(const ryle_correlator *correlator,
                                              ryle_correlator_info *info);

/* Only enqueues, so a CUDA graph can capture it. Calls may overlap on several streams only if
 * scratch_bytes is 0. */
RYLE_API ryle_status ryle_correlator_run(ryle_correlator *correlator, ryle_stream stream,
                                         const ryle_correlator_args *args);

/* Waits for the stream, then reads the counters and clears them. */
RYLE_API ryle_status ryle_correlator_read_counters(ryle_correlator *correlator, ryle_stream stream,
                                                   ryle_correlator_counters *counters);

/* Describes variant `index`, in order of preference. Past the last it returns false. The CPU
 * variant "reference" is the plain definition, and is used only when named. */
RYLE_API bool ryle_correlator_variant(const ryle_device *device, int index,
                                      ryle_variant_info *info);

#endif
