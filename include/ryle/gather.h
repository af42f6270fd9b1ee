/* The gather: from the payloads of packets, wherever they landed, to one buffer of samples.
 *
 * A stream is a sequence of packets, such as one antenna's. A payload is `rows` runs of bytes, such
 * as one for each channel, and the output is [stream][row][packet][run_bytes]. */
#ifndef RYLE_GATHER_H
#define RYLE_GATHER_H

#include <ryle/device.h>

typedef struct ryle_gather ryle_gather;

typedef struct {
  size_t size;
  int64_t streams;
  int64_t packets;   /* of each stream, in one output buffer */
  int64_t rows;      /* default 1 */
  int64_t run_bytes; /* a payload has at most 1 MiB */
  /* The payloads lie in pinned host memory. The gather then leaves most of a GPU to other streams,
   * since the link to the host limits it anyway. */
  bool from_host;
  const char *variant; /* default: the fastest that accepts the problem */
} ryle_gather_config;

typedef struct {
  size_t size;
  /* [packet][stream]. This table and each payload are in device memory or pinned host memory, the
   * payloads at any alignment. Addresses are the device's. NULL is a missing packet, which gives
   * zero bytes. */
  const void *const *payloads;
  void *output; /* device memory, aligned to 16 bytes */
} ryle_gather_args;

typedef struct {
  size_t size;
  const char *variant;
  int64_t table_bytes; /* of `payloads` */
  int64_t output_bytes;
} ryle_gather_info;

RYLE_API ryle_status ryle_gather_create(ryle_device *device, const ryle_gather_config *config,
                                        ryle_gather **gather);
RYLE_API void ryle_gather_destroy(ryle_gather *gather);
RYLE_API ryle_status ryle_gather_describe(const ryle_gather *gather, ryle_gather_info *info);

/* Only enqueues. */
RYLE_API ryle_status ryle_gather_run(ryle_gather *gather, ryle_stream stream,
                                     const ryle_gather_args *args);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_gather_variant(const ryle_device *device, int index, ryle_variant_info *info);

#endif
