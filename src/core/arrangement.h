/* Whether a GPU can copy samples as they lie, in aligned pieces of 16 bytes. */
#ifndef RYLE_CORE_ARRANGEMENT_H
#define RYLE_CORE_ARRANGEMENT_H

#include "core/arrangement_abi.h"
#include "core/buffer.h"

/* Hopper's copy engine counts the bytes of a row in 31 bits. */
enum { MOST_ARRANGED_ROW_BYTES = INT32_MAX - 65536 };

/* Strides are in bytes. That of an axis of length 1 is 16: it is never used, but must be valid. */
typedef struct {
  int kind;
  int64_t pol, receiver, channel;
  int64_t time; /* for ARRANGED_BLOCKS, of a block */
} sample_arrangement;

/* The axes that do not lie side by side have strides that are multiples of 16 bytes. But the
 * channels of ARRANGED_INPUTS may instead follow each other with no gap. */
bool find_arrangement(const sample_buffer *samples, sample_arrangement *found);

#endif
