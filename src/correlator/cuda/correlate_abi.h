/* The arguments of the correlator's CUDA kernels, for the host and the device. */
#ifndef RYLE_CORRELATOR_CUDA_CORRELATE_ABI_H
#define RYLE_CORRELATOR_CUDA_CORRELATE_ABI_H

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

/* The list covers two slices, and repeats. */
typedef struct __attribute__((aligned(8))) {
  short row, column;    /* in tiles */
  short slice;          /* 0 or 1 */
  short shares_columns; /* entries 2 n and 2 n + 1 have the same slice and column */
} tile_entry;

typedef struct __attribute__((aligned(64))) {
  unsigned char tensor_maps[2][128]; /* Hopper only; the second is for the last column of tiles */
  const unsigned char *samples;
  const unsigned char *flags; /* NULL if every sample is valid */
  const unsigned *flag_bits;
  void *sums; /* [channel][split][visibility] */
  int *overflowed;
  const tile_entry *tiles;
  counter_claim claim;
  int tile_count, first_channel, channels;
  int begin, end;   /* the times to sum */
  int split_stages; /* stages in each slice; the first starts in begin's block */
  int add;
} correlate_arguments;

typedef struct {
  const unsigned char *samples;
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
  unsigned *
      flag_bits; /* [group][word][input]: a bit for each flag; only the words of the call's times */
  long long *counts;
  int begin, end, add;
} count_arguments;

enum { AUXILIARY_THREADS = 256, REPACK_CHUNKS_PER_THREAD = 2, COUNT_GROUPS_PER_THREAD = 16 };

#endif
