/* The passes of coverage.h. Positions are in input samples, and sample n spans n to n + 1.
 *
 * For each row of the input, a ring keeps two running totals: of the samples that were absent, and
 * of the weight that was lacking. The ring's entries are granules of some samples, whose totals
 * count from the start of their tile, so that tiles can be added up side by side. */
#ifndef RYLE_PIPELINE_KERNELS_COVERAGE_ABI_H
#define RYLE_PIPELINE_KERNELS_COVERAGE_ABI_H

#include "pipeline/kernels/pass_abi.h"

enum { TILE_GRANULES = 256, RUN_OUTPUTS = 32 };

typedef struct {
  long long items;

  /* The input's block. A row is a group of channels and one of row_receivers. */
  const unsigned char *flags; /* or NULL; only the first polarisation's are read */
  const float *weights;       /* or NULL; [channel][time] */
  long long polarizations, row_receivers, row_channels;
  long long flag_times, flag_channels, flag_blocks, buffer_times;
  long long first_time;
  double position, end;  /* of the block */
  unsigned char *joined; /* flags like the input's, which are set in both polarisations alike */

  /* The ring. */
  double granule;
  long long length;              /* a power of two */
  long long origin, first, last; /* granules: the first that is kept, and those of this block */
  int goes_on;                   /* the block before is in the ring */
  float *amounts, *totals;       /* [row][granule][2] */
  double *bases;                 /* [row][tile][2] */

  /* The outputs. Number t is made of start + t step + window[0] to start + (t + 1) step +
   * window[1]: of a box of `step` samples, smeared over the window. */
  double start, step;
  const double *windows; /* [dm][channel][2] */
  long long first_output, outputs, output_times;
  long long channels, split;       /* of the output, and those that one of the input makes */
  long long dm_receivers;          /* rows of weights for each DM and channel */
  float *output_weights, *factors; /* [dm][dm_receivers][channel][time] */

  float *values;
  long long products, parts, run; /* the last is the times that an item rescales */
  long long receiver_stride, product_stride, channel_stride,
      factor_stride; /* the last of receivers */
} coverage_call;

typedef struct {
  double absent, lacking;
} losses;

/* An item is a run of one receiver's flags. */
CODEC_FUNCTION void join_polarizations(const coverage_call *call, long long item) {
  long long runs = (call->flag_blocks + call->run - 1) / call->run;
  long long row = 2 * (item / runs) * call->flag_blocks, first = item % runs * call->run;
  for (long long i = row + first; i < row + lesser(first + call->run, call->flag_blocks); i++)
    call->joined[i] = call->joined[i + call->flag_blocks] =
        call->flags[i] | call->flags[i + call->flag_blocks];
}
PASS(join_polarizations, coverage_call)

CODEC_FUNCTION long long ring_slot(const coverage_call *call, long long row, long long granule) {
  return row * call->length + (granule & (call->length - 1));
}

/* An item is a row's granule. The block before may have begun the first one. */
CODEC_FUNCTION void count_losses(const coverage_call *call, long long item) {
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
PASS(count_losses, coverage_call)

/* An item is a row's tile. */
CODEC_FUNCTION void total_tile(const coverage_call *call, long long item) {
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
PASS(total_tile, coverage_call)

/* An item is a row. */
CODEC_FUNCTION void chain_tiles(const coverage_call *call, long long row) {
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
PASS(chain_tiles, coverage_call)

CODEC_FUNCTION losses losses_before(const coverage_call *call, long long row, double position) {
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

/* The shares of an output. A box that is smeared by another is taken as the mean of the wider one
 * at a few places. */
CODEC_FUNCTION losses output_losses(const coverage_call *call, long long row, const double *window,
                                    double output) {
  double smear = window[1] - window[0];
  double wide = smear > call->step ? smear : call->step, narrow = smear + call->step - wide;
  int places = 64 * narrow < wide ? 1 : 4;
  losses mean = {0, 0};
  for (int i = 0; i < places; i++) {
    double from = call->start + output * call->step + window[0] + (i + 0.5) / places * narrow;
    double length = from + wide > call->end && call->end > from ? call->end - from : wide;
    losses before = losses_before(call, row, from), after = losses_before(call, row, from + wide);
    mean.absent += (after.absent - before.absent) / (length * places);
    mean.lacking += (after.lacking - before.lacking) / (length * places);
  }
  return mean;
}

CODEC_FUNCTION void store_weight(const coverage_call *call, long long at, losses share) {
  float present = share.absent < 1e-4 ? 1 : (float)(1 - share.absent);
  int kept = present >= 0.4999f; /* one half, less the totals' rounding */
  call->output_weights[at] = !kept ? 0 : share.lacking < 1e-4 ? 1 : (float)(1 - share.lacking);
  call->factors[at] = !kept ? 0 : call->parts == 2 ? 1 / sqrtf(present) : 1 / present;
}

/* An item is a run of outputs in a row of weights. Most runs have lost nothing, and in a wide
 * window the shares change too slowly to need finding for each output. */
CODEC_FUNCTION void weigh_outputs(const coverage_call *call, long long item) {
  long long runs = (call->outputs + RUN_OUTPUTS - 1) / RUN_OUTPUTS, weight_row = item / runs;
  long long first = item % runs * RUN_OUTPUTS, count = lesser(RUN_OUTPUTS, call->outputs - first);
  long long channel = weight_row % call->channels, receiver = weight_row / call->channels;
  const double *window =
      call->windows + 2 * (receiver / call->dm_receivers * call->channels + channel);
  long long row = channel / call->split / call->row_channels * call->row_receivers +
                  receiver % call->dm_receivers % call->row_receivers;
  double output = (double)(call->first_output + first), from = call->start + output * call->step;
  int clean = losses_before(call, row, from + window[0]).lacking ==
              losses_before(call, row, from + (double)count * call->step + window[1]).lacking;
  int smooth = clean || window[1] - window[0] >= 64 * RUN_OUTPUTS * call->step;
  losses share = {0, 0}, change = {0, 0};
  if (smooth && !clean) {
    share = output_losses(call, row, window, output);
    change = output_losses(call, row, window, output + (double)(count - 1));
    change.absent = (change.absent - share.absent) / (double)(count - (count > 1));
    change.lacking = (change.lacking - share.lacking) / (double)(count - (count > 1));
  }
  for (long long t = 0; t < count; t++) {
    if (!smooth) share = output_losses(call, row, window, output + (double)t);
    store_weight(call, weight_row * call->output_times + first + t, share);
    share.absent += change.absent;
    share.lacking += change.lacking;
  }
}
PASS(weigh_outputs, coverage_call)

/* An item is a run of one series of values. */
CODEC_FUNCTION void rescale_outputs(const coverage_call *call, long long item) {
  long long runs = (call->outputs + call->run - 1) / call->run, series = item / runs;
  long long first = item % runs * call->run, channel = series % call->channels;
  long long input = series / call->channels, receiver = input / call->products;
  const float *factors =
      call->factors + receiver * call->factor_stride + channel * call->output_times;
  float *values = call->values + receiver * call->receiver_stride +
                  input % call->products * call->product_stride + channel * call->channel_stride;
  for (long long t = first; t < lesser(first + call->run, call->outputs); t++)
    for (long long i = t * call->parts; factors[t] != 1 && i < (t + 1) * call->parts; i++)
      values[i] *= factors[t];
}
PASS(rescale_outputs, coverage_call)

#endif
