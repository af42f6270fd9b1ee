/* The arguments of the searcher's kernels.
 *
 * A call is cut into four quarters of time. An element of a row holds, in 16 bits each, the sums at
 * the same place in all four. So any lag is a whole number of elements, and loads stay aligned. */
#ifndef RYLE_SEARCHER_CUDA_KERNELS_ABI_H
#define RYLE_SEARCHER_CUDA_KERNELS_ABI_H

#include "searcher/boxcars_abi.h"

enum {
  SEARCH_THREADS = 256,
  ROW_SPREAD = 64,      /* the times that a block of search_rows loads beyond those it makes */
  ROW_CHANNELS = 32,    /* the length of the arrays below */
  GRANULE = 16,         /* the elements that eight threads of search_sum copy */
  SUBBANDS_IN_STEP = 4, /* of search_sum */
};

/* The tiles. A run is 32 elements, one for each lane. On Hopper, others are up to 15% slower. */
enum {
  ROW_RUNS = 8,
  SUM_RUNS = 4,
  SUM_WARPS = 8,
  WARP_TRIALS = 4,
  TILE_TRIALS = SUM_WARPS * WARP_TRIALS,
  STAGE_GRANULES = 192,
};

typedef struct {
  search_call call;
  search_ring ring;
} append_args;

/* Rows of one sub-band whose offsets are close enough to be served by one load of its channels. */
typedef struct {
  int channels[ROW_CHANNELS]; /* -1 past the last */
  int lags[ROW_CHANNELS];     /* at which the load starts: multiples of 4 */
  int first_row, rows;
} row_group;

typedef struct {
  unsigned char starts[ROW_CHANNELS]; /* in what the group loaded */
  int origin;                         /* the element that belongs to time 0 */
  int first_time, end_time;           /* that trials need */
  int unused;
} row_layout;

typedef struct {
  int group, first_time;
} row_job;

typedef struct {
  search_ring ring;
  const row_job *jobs;
  const row_group *groups;
  const row_layout *layouts;
  void *elements;
  long long beam_elements;
  int channels, first_beam;
} rows_args;

typedef struct {
  int first_trial, trials; /* in the batch */
} trial_tile;

typedef struct {
  const trial_tile *tiles;
  const int *granules;          /* [tile][step][granule]: its first element at time 0, or -1 */
  const unsigned short *places; /* [tile][step][warp][trial][subband]: elements into a stage */
  const void *elements;
  long long beam_elements;
  int *series;
  long long beam_pitch, trial_pitch;
  int quarter; /* of a call's times */
} sum_args;

typedef struct {
  search_call call;
  search_ring ring;
  const int *series;
  long long beam_pitch, trial_pitch;
  unsigned *sums; /* [beam][trial][PAST_TIMES + times], which `series` may point into */
  int first_beam, first_trial;
} boxcar_args;

#endif
