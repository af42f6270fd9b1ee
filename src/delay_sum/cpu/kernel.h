/* What the CPU's driver and its kernels give each other. Rows of IQ are complex floats, as
 * [wave][element][position][frame of the group]. */
#ifndef RYLE_DELAY_SUM_CPU_KERNEL_H
#define RYLE_DELAY_SUM_CPU_KERNEL_H

#include "delay_sum/problem.h"
#include "device/cpu.h"

enum { TILE_PIXELS = 64, MOST_GROUP_FRAMES = 16 };

typedef struct {
  int count;
  int pixels[TILE_PIXELS];
  /* The rows times the phasors' real parts, and times their imaginary parts. */
  _Alignas(64) float sums[TILE_PIXELS][2][2 * MOST_GROUP_FRAMES];
} pixel_tile;

typedef struct {
  int group_frames;
  /* `trace` is [sample][frame of the group], complex and aligned to 64 bytes. */
  void (*make_row)(const delay_sum_plan *plan, const float *trace, float *row);
  /* Adds to the tile's sums. */
  void (*add_wave)(const delay_sum_call *call, int wave, pixel_tile *tile);
} echo_kernel;

/* A vector holds several frames, so those for a pair of frames have short ones. */
extern const echo_kernel echoes_avx512, echoes_avx2, echoes_portable;
extern const echo_kernel echo_pairs_avx2, echo_pairs_portable;

#endif
