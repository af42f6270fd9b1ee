/* The cleaner: turns powers into bytes of equal, white noise, for a searcher.
 *
 * A cleaner serves one stream, which calls may cut anywhere, and works on a window of it at a time.
 * It subtracts the mean of each channel, and scales its noise. These become 0:
 *   - samples that have no weight, are not finite, or stay the same for 16 times;
 *   - for a window, channels that vary or flare far more than the others;
 *   - times at which the sum of all channels is far from its mean, in both halves of the band.
 * Where that sum wanders more than noise does, it is subtracted from the channels. */
#ifndef RYLE_CLEANER_H
#define RYLE_CLEANER_H

#include <ryle/device.h>
#include <ryle/samples.h>

typedef struct ryle_cleaner ryle_cleaner;

/* The standard deviation of the output. */
enum { RYLE_CLEAN_NOISE = 8 };

typedef struct {
  size_t size;
  ryle_type type;      /* RYLE_F32, the default, or RYLE_U8 */
  int64_t beams;       /* each is cleaned alone; default 1 */
  int64_t products;    /* that add up to the power: 1, the default, or 2 */
  int64_t channels;    /* in order of frequency, either way */
  int64_t times;       /* in a window: a multiple of 16. A few thousand measure the noise well. */
  const bool *masked;  /* optional, in host memory, [channel]: those that are always left out */
  bool keep_channels;  /* leave out no others */
  bool keep_broadband; /* neither leave out times, nor subtract the sum of the channels */
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_cleaner_config;

/* From one index to the next, in values. Any may be 0. */
typedef struct {
  int64_t beam, product, channel, time;
} ryle_power_strides;

/* The pointers are device memory. */
typedef struct {
  size_t size;
  const void *powers;
  ryle_power_strides strides;
  int64_t times; /* from 1 to ryle_cleaner_room */
  double scale;  /* multiplies the powers; default 1 */
  /* Both are optional. A weight, from 0 to 1, is the share of its input of which a power is the
   * mean. A flag that is not 0 makes the weight 0. */
  const float *weights;
  const uint8_t *flags;
  ryle_power_strides weight_strides, flag_strides;
  int8_t *output; /* [beam][channel][time]; the call that fills the window writes it */
} ryle_cleaner_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t output_bytes;
  int64_t scratch_bytes; /* device memory that the cleaner holds */
} ryle_cleaner_info;

/* Of all windows so far. */
typedef struct {
  size_t size;
  /* Shares of the samples. Each counts under the first that applies. */
  double in_masked_channels, missing, broadband;
  double skewness; /* of the output's noise */
} ryle_cleaner_counters;

RYLE_API ryle_status ryle_cleaner_create(ryle_device *device, const ryle_cleaner_config *config,
                                         ryle_cleaner **cleaner);
RYLE_API void ryle_cleaner_destroy(ryle_cleaner *cleaner);
RYLE_API ryle_status ryle_cleaner_describe(const ryle_cleaner *cleaner, ryle_cleaner_info *info);

/* The times that the window still lacks. */
RYLE_API int64_t ryle_cleaner_room(const ryle_cleaner *cleaner);

/* Only enqueues. */
RYLE_API ryle_status ryle_cleaner_run(ryle_cleaner *cleaner, ryle_stream stream,
                                      const ryle_cleaner_args *args);

/* Cleans the `times` of a window that is not full, if there are any, and writes zeros after them.
 */
RYLE_API ryle_status ryle_cleaner_flush(ryle_cleaner *cleaner, ryle_stream stream, int8_t *output,
                                        int64_t *times);

/* Waits for the stream. */
RYLE_API ryle_status ryle_cleaner_read_counters(ryle_cleaner *cleaner, ryle_stream stream,
                                                ryle_cleaner_counters *counters);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_cleaner_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
