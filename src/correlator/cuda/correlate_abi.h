/* The arguments of the correlator's CUDA kernels, for the host and the device. */
#ifndef RYLE_CORRELATOR_CUDA_CORRELATE_ABI_H
#define RYLE_CORRELATOR_CUDA_CORRELATE_ABI_H

/* A slice is one channel's share of the times: slice = channel * SPLITS + split. A tile is a square
 * of the products x[row] conj(x[column]) of one slice. The list covers two slices, and repeats. */
/* Hopper's counter of tiles. Calls may overlap, so a launch uses it only if its claim, made just
 * before, found it free. The launch's last draw frees it. */
typedef struct {
  unsigned long long owner; /* a claim's ticket, or 0 */
  unsigned drawn_pairs;
} tile_counter;

typedef struct {
  tile_counter *counter; /* NULL for no claim */
  unsigned long long ticket;
} counter_claim;

typedef struct __attribute__((aligned(8))) {
  short row, column;    /* in tiles */
  short slice;          /* 0 or 1 */
  short shares_columns; /* entries 2 n and 2 n + 1 have the same slice and column */
} tile_entry;

typedef struct __attribute__((aligned(64))) {
  unsigned char tensor_map[128]; /* Hopper only */
  const unsigned char *samples;
  const unsigned char *flags; /* plain kernel only */
  void *sums;                 /* [channel][split][visibility] */
  int *overflowed;
  const tile_entry *tiles;
  counter_claim claim;
  long long channel_bytes, block_bytes; /* strides of blocked samples */
  int tile_count, channels;
  int begin, end;   /* the times to sum */
  int split_stages; /* stages in each slice; the first starts in begin's block */
  int add;
} correlate_arguments;

typedef struct {
  const unsigned char *samples, *flags;
  void *blocked;
  int first_channel, channels, begin, end;
} repack_arguments;

typedef struct {
  const void *partial_sums;
  void *sums;
  int *overflowed;
  int channels, add;
} reduce_arguments;

typedef struct {
  const unsigned char *flags; /* NULL if every sample is valid */
  unsigned *valid_bits;       /* [group][word][input]: one bit for each flag, from begin's on */
  long long *counts;
  int begin, end, add;
} count_arguments;

enum { AUXILIARY_THREADS = 256, REPACK_CHUNKS_PER_THREAD = 2 };

#endif
