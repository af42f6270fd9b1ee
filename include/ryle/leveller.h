/* The leveller: gives 2-bit samples the power that they had before they were rounded.
 *
 * With fixed levels, a pulse that raises the power lowers the digitiser's gain, so that the noise
 * dips beside it. The share of a block's values that lie between the thresholds tells its power,
 * and from that follow its two levels (Jenet and Anderson 1998). A leveller holds no state. */
#ifndef RYLE_LEVELLER_H
#define RYLE_LEVELLER_H

#include <ryle/device.h>
#include <ryle/samples.h>

typedef struct ryle_leveller ryle_leveller;

typedef struct {
  size_t size;
  ryle_type type;         /* RYLE_I2 or RYLE_CI2 */
  ryle_encoding encoding; /* any but two's complement, whose levels are not symmetric */
  uint32_t order;
  int64_t receivers;
  int64_t polarizations;     /* 1, the default, or 2 */
  int64_t channels;          /* default 1 */
  int64_t times;             /* in a buffer of samples */
  const ryle_layout *layout; /* default: receiver, pol, channel, time */
  int64_t flag_times;        /* of the flags, as for the correlator; 0 if there are none */
  int64_t flag_channels;     /* default 1 */
  int64_t block_times;       /* that share their levels: 64 to 65536; by default 512 values */
  const char *variant;       /* default: the fastest that accepts the problem */
} ryle_leveller_config;

/* The pointers are device memory. Samples and output are aligned to 16 bytes. */
typedef struct {
  size_t size;
  const void *samples;
  int64_t first_time;   /* blocks start here */
  int64_t times;        /* 0 is all the rest; the last block may be short */
  const uint8_t *flags; /* optional; flagged samples are not counted, and give 0 */
  /* [receiver][pol][channel][time] of the whole buffer, as f32 or cf32. Noise with two values in
   * three between the thresholds keeps the power that fixed levels give it. */
  float *output;
} ryle_leveller_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t sample_bytes, flag_bytes, output_bytes;
  int64_t scratch_bytes; /* device memory that the leveller holds */
  int64_t block_times;
} ryle_leveller_info;

RYLE_API ryle_status ryle_leveller_create(ryle_device *device, const ryle_leveller_config *config,
                                          ryle_leveller **leveller);
RYLE_API void ryle_leveller_destroy(ryle_leveller *leveller);
RYLE_API ryle_status ryle_leveller_describe(const ryle_leveller *leveller,
                                            ryle_leveller_info *info);

/* Only enqueues. */
RYLE_API ryle_status ryle_leveller_run(ryle_leveller *leveller, ryle_stream stream,
                                       const ryle_leveller_args *args);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_leveller_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
