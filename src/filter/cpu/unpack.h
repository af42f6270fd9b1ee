/* Decoding stretches of a series in host memory, in any format and layout. */
#ifndef RYLE_FILTER_CPU_UNPACK_H
#define RYLE_FILTER_CPU_UNPACK_H

#include "core/buffer.h"
#include "filter/cpu/loops.h"

typedef struct {
  const sample_buffer *buffer;
  const filter_loops *loops;
  int64_t run, stride;  /* each aligned run of times lies at one stride, in values */
  bool contiguous;      /* a run is consecutive values */
  float table[256 * 8]; /* up to 8 bits: the values in each byte, in their order */
} unpacker;

/* The buffer must outlive the unpacker. */
void unpacker_init(unpacker *unpack, const sample_buffer *buffer, const filter_loops *loops);

/* Writes `count` samples, as [time][part], of the series that starts `series` values in. */
void unpack_series(const unpacker *unpack, const void *samples, int64_t series, int64_t time,
                   int64_t count, float *values);

#endif
