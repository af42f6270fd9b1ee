/* The passes of coverage.h. */
#ifndef RYLE_PIPELINE_KERNELS_COVERAGE_ABI_H
#define RYLE_PIPELINE_KERNELS_COVERAGE_ABI_H

#include "pipeline/kernels/losses_abi.h"

enum { RUN_OUTPUTS = 32 };

typedef struct {
  long long items;
  loss_call ring;
  const unsigned char *own_flags; /* of the input's block */
  unsigned char *joined;          /* the same, but set in both polarisations alike */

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

/* An item is a run of one receiver's flags. */
CODEC_FUNCTION void join_polarizations(const coverage_call *call, long long item) {
  long long runs = (call->ring.flag_blocks + call->run - 1) / call->run;
  long long row = 2 * (item / runs) * call->ring.flag_blocks, first = item % runs * call->run;
  for (long long i = row + first; i < row + lesser(first + call->run, call->ring.flag_blocks); i++)
    call->joined[i] = call->joined[i + call->ring.flag_blocks] =
        call->own_flags[i] | call->own_flags[i + call->ring.flag_blocks];
}
PASS(join_polarizations, coverage_call)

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
    double length =
        from + wide > call->ring.end && call->ring.end > from ? call->ring.end - from : wide;
    losses before = losses_before(&call->ring, row, from),
           after = losses_before(&call->ring, row, from + wide);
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
  long long row = channel / call->split / call->ring.row_channels * call->ring.row_receivers +
                  receiver % call->dm_receivers % call->ring.row_receivers;
  double output = (double)(call->first_output + first), from = call->start + output * call->step;
  int clean =
      losses_before(&call->ring, row, from + window[0]).lacking ==
      losses_before(&call->ring, row, from + (double)count * call->step + window[1]).lacking;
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
