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

/* `sums` is [pol], with `pol_stride` between them, and is overwritten. `offsets` are the voltages'
 * of the block's times. It returns the number of clipped parts. */
int64_t store_voltages(const beamformer_problem *problem, const beam_loops *loops,
                       const time_block *block, const int64_t *offsets, int64_t beam,
                       beam_sums *sums, int64_t pol_stride, void *output);

/* Adds a block to one beam's sums over time, [parameter][sum]. What belongs to a sum that began
 * before the slice goes to `carried`, [parameter], since another thread owns that sum. */
void store_stokes(const beamformer_problem *problem, const time_block *block,
                  const stokes_block *stokes, float *sums, float *carried);

#endif
