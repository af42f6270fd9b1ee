/* The passes of losses.h. Positions are in samples, and sample n spans n to n + 1.
 *
 * For each row of a stream, a ring keeps two running totals: of the samples that were absent, and
 * of the weight that was lacking. The ring's entries are granules of some samples, whose totals
 * count from the start of their tile, so that tiles can be added up side by side. */
#ifndef RYLE_PIPELINE_KERNELS_LOSSES_ABI_H
#define RYLE_PIPELINE_KERNELS_LOSSES_ABI_H

#include "pipeline/kernels/pass_abi.h"

enum { TILE_GRANULES = 256 };

typedef struct {
  long long items;

  /* The stream. A row is row_channels channels of one of row_receivers. */
  long long row_receivers, row_channels, buffer_times;
  long long flag_times, flag_channels, flag_blocks;
  long long polarizations; /* of each receiver's flags; only the first one's are read */

  /* Its latest block. */
  const unsigned char *flags; /* or NULL */
  const float *weights;       /* or NULL; [channel][time] */
  long long first_time;
  double position, end;

  double granule;
  long long length;              /* of the ring: a power of two */
  long long origin, first, last; /* granules: the first that is kept, and those of this block */
  int goes_on;                   /* the block before is in the ring */
  float *amounts, *totals;       /* [row][granule][2] */
  double *bases;                 /* [row][tile][2] */
} loss_call;

typedef struct {
  double absent, lacking;
} losses;

CODEC_FUNCTION long long ring_slot(const loss_call *call, long long row, long long granule) {
  return row * call->length + (granule & (call->length - 1));
}

/* An item is a row's granule. The block before may have begun the first one. */
CODEC_FUNCTION void count_losses(const loss_call *call, long long item) {
  long long granules = call->last - call->first + 1, row = item / granules;
  long long granule = call->first + item % granules;
  long long channel = row / call->row_receivers * call->row_channels;
  long long flag_row =
      channel / call->flag_channels * call->row_receivers + row % call->row_receivers;
  const unsigned char *flags = call->flags;
  const float *weights = call->weights;
  if (flags) flags += flag_row * call->polarizations * call->flag_blocks;
  if (weights) weights += channel * call->buffer_times;
  double shift = (double)call->first_time - call->position; /* to the buffer's times */
  double from = fmax((double)granule * call->granule, call->position) + shift;
  double to = fmin((double)(granule + 1) * call->granule, call->end) + shift;
  long long unit = weights ? 1 : call->flag_times;
  double absent = 0, lacking = 0;
  for (long long i = (long long)from / unit; from < to && (flags || weights); i++) {
    double edge = (double)((i + 1) * unit), next = edge < to ? edge : to;
    int flagged = flags && flags[weights ? i / call->flag_times : i];
    float weight = flagged ? 0 : weights ? weights[i] : 1;
    absent += weight == 0 ? next - from : 0;
    lacking += (next - from) * (1 - weight);
    from = next;
  }
  float *amount = call->amounts + 2 * ring_slot(call, row, granule);
  int begun = granule == call->first && call->goes_on;
  amount[0] = (begun ? amount[0] : 0) + (float)absent;
  amount[1] = (begun ? amount[1] : 0) + (float)lacking;
}
PASS(count_losses, loss_call)

/* An item is a row's tile. */
CODEC_FUNCTION void total_tile(const loss_call *call, long long item) {
  long long first_tile = call->first / TILE_GRANULES;
  long long tiles = call->last / TILE_GRANULES - first_tile + 1;
  long long first = (first_tile + item % tiles) * TILE_GRANULES;
  long long slot = 2 * ring_slot(call, item / tiles, first);
  float absent = 0, lacking = 0;
  for (long long i = 0; i < lesser(TILE_GRANULES, call->last + 1 - first); i++, slot += 2) {
    call->totals[slot] = absent;
    call->totals[slot + 1] = lacking;
    absent += call->amounts[slot];
    lacking += call->amounts[slot + 1];
  }
}
PASS(total_tile, loss_call)

/* An item is a row. */
CODEC_FUNCTION void chain_tiles(const loss_call *call, long long row) {
  long long first = call->first / TILE_GRANULES * TILE_GRANULES;
  double *base = call->bases + 2 * (ring_slot(call, row, first) / TILE_GRANULES);
  if (first == call->origin) base[0] = base[1] = 0;
  double absent = base[0], lacking = base[1];
  for (long long next = first + TILE_GRANULES; next <= call->last; next += TILE_GRANULES) {
    long long slot = 2 * ring_slot(call, row, next - 1);
    base = call->bases + 2 * (ring_slot(call, row, next) / TILE_GRANULES);
    base[0] = absent += (double)call->totals[slot] + (double)call->amounts[slot];
    base[1] = lacking += (double)call->totals[slot + 1] + (double)call->amounts[slot + 1];
  }
}
PASS(chain_tiles, loss_call)

CODEC_FUNCTION losses losses_before(const loss_call *call, long long row, double position) {
  losses total = {0, 0};
  position = position < call->end ? position : call->end;
  long long granule = position < 0 ? -1 : (long long)(position / call->granule);
  if (granule < call->origin) return total;
  double begin = (double)granule * call->granule;
  double filled = granule == call->last ? call->end - begin : call->granule;
  double part = filled > 0 ? (position - begin) / filled : 0;
  long long slot = ring_slot(call, row, granule);
  const double *base = call->bases + 2 * (slot / TILE_GRANULES);
  total.absent = base[0] + call->totals[2 * slot] + part * call->amounts[2 * slot];
  total.lacking = base[1] + call->totals[2 * slot + 1] + part * call->amounts[2 * slot + 1];
  return total;
}

#endif
