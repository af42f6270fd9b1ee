/* From a block of sums to the CPU beamformer's outputs. */
#ifndef RYLE_BEAMFORMER_CPU_STORE_H
#define RYLE_BEAMFORMER_CPU_STORE_H

#include "beamformer/cpu/loops.h"
#include "beamformer/problem.h"

/* Up to BLOCK_TIMES times of one channel. */
typedef struct {
  int64_t channel, first_time, times;
  int64_t slice_start; /* the first time of the thread's task */
} time_block;

enum { MOST_GROUP_BEAMS = 512 };

typedef struct {
  int64_t first, count;
  beam_sums *sums; /* [pol][beam] */
  int64_t pol_stride;
} beam_group;

/* It overwrites the sums, and adds each beam's clipped parts to `clipped`, [beam]. */
void store_voltages(const beamformer_problem *problem, const beam_loops *loops,
                    const time_block *block, const beam_group *group, void *output,
                    int64_t *clipped);

/* Adds a block to one beam's sums over time, [parameter][sum]. What belongs to a sum that began
 * before the slice goes to `carried`, [parameter], since another thread owns that sum. */
void store_stokes(const beamformer_problem *problem, const time_block *block,
                  const stokes_block *stokes, float *sums, float *carried);

#endif
