/* What every kernel gets, and how the work is cut up. tiles.c defines the capitalised constants.
 *
 * A work-group of `correlate` sums x[i] conj(x[j]) over one tile of TILE x TILE inputs with i <= j,
 * one channel, and one span of at most SPAN_TIMES times. Spans are short enough for the type
 * PARTIAL, and many enough to fill the device. If there are several, `add_spans` adds them up. */
#include "core/codec.h"

#define KERNEL kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))

/* Unrolling keeps a GPU's arrays in registers. For a CPU it only makes compiling take seconds. */
#if ON_CPU
#define UNROLL_BY(count) _Pragma("nounroll")
#else
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(unroll count)
#endif
#define UNROLLED UNROLL_BY()

typedef struct {
  PARTIAL real, imag;
} __attribute__((aligned(2 * sizeof(PARTIAL)))) partial_sum;

typedef struct {
  global const uchar *samples, *flags;
  global uchar *visibilities;
  global long *counts;
  global int *overflowed;
  global uint4 *packed;
  global partial_sum *partials;
  uint first_time, times;
  bool add;
} call_arguments;

#define BUFFER(name) global uchar *name, long name##_offset
#define PARAMETERS                                                                                 \
  BUFFER(samples), BUFFER(flags), BUFFER(visibilities), BUFFER(counts), BUFFER(overflowed),        \
      BUFFER(packed), BUFFER(partials), long first_time, long times, long add

/* The correlator's own buffers have no offset. */
#define ARGUMENTS                                                                                  \
  {                                                                                                \
    samples + samples_offset, flags ? flags + flags_offset : 0,                                    \
        visibilities + visibilities_offset, (global long *)(counts + counts_offset),               \
        (global int *)overflowed, (global uint4 *)packed, (global partial_sum *)partials,          \
        first_time, times, add                                                                     \
  }

typedef struct {
  uint span, channel;
  uint first_i, first_j;
  uint begin, end; /* times, counted from the call's first */
} tile_work;

/* Neighbouring groups share a channel and a span, and so find their samples in the cache. */
FUNCTION tile_work work_of_group(const call_arguments *call) {
  size_t group = get_group_id(0);
  uint row = group % TILES, column = 0;
  while (row > column) row -= ++column;
  uint span = group / TILES / CHANNELS, begin = span * SPAN_TIMES;
  tile_work work = {.span = span,
                    .channel = group / TILES % CHANNELS,
                    .first_i = row * TILE,
                    .first_j = column * TILE,
                    .begin = begin,
                    .end = min(begin + SPAN_TIMES, call->times)};
  return work;
}

/* Whether a block of pairs, from input `first_i` and up to but not including `end_j`, is needed. */
FUNCTION bool has_pairs(uint first_i, uint first_j, uint end_j) {
  return first_i < end_j && first_j < INPUTS;
}

FUNCTION bool is_flagged(const call_arguments *call, uint flag_group, uint input, uint block) {
  return call->flags && call->flags[((long)flag_group * INPUTS + input) * FLAG_BLOCKS + block];
}

FUNCTION float load_value(const call_arguments *call, long index) {
  return code_value(load_code(call->samples, index, SAMPLE_BITS, SAMPLE_HIGH_FIRST), SAMPLE_BITS,
                    SAMPLE_CODING);
}

/* The sample at a time counted from the call's first; zero past the last, and where flagged. */
FUNCTION float2 load_sample(const call_arguments *call, uint channel, uint input, uint time) {
  bool wanted = time < call->times;
  /* Loading in any case, from a safe place, lets a run of loads be in flight together. */
  time = call->first_time + min(time, call->times - 1);
#if FLAG_TIMES
  wanted &= !is_flagged(call, channel / FLAG_CHANNELS, input, time / FLAG_TIMES);
#endif
  long index = SAMPLE_CHANNEL(channel) + SAMPLE_RECEIVER(input / POLS) + SAMPLE_POL(input % POLS) +
               SAMPLE_TIME(time);
  float2 sample = (float2)(load_value(call, index + SAMPLE_REAL),
                           SAMPLE_PARTS == 2 ? load_value(call, index + SAMPLE_IMAG) : 0.0f);
  return wanted ? sample : (float2)(0.0f);
}
