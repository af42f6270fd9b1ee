/* The pass that adds up sums which are longer than a block, in double precision. */
#ifndef RYLE_PIPELINE_KERNELS_LONG_SUMS_ABI_H
#define RYLE_PIPELINE_KERNELS_LONG_SUMS_ABI_H

#include "pipeline/kernels/pass_abi.h"

typedef struct {
  long long items;
  float *values; /* a block's sums, which become the sums so far */
  double *sums;  /* at their true level */
  double level;  /* of the values, before and after */
  int first;     /* the block starts the sums */
} long_sum_call;

CODEC_FUNCTION void add_to_sum(const long_sum_call *call, long long item) {
  double sum = (call->first ? 0 : call->sums[item]) + call->level * call->values[item];
  call->sums[item] = sum;
  call->values[item] = (float)(sum / call->level);
}
PASS(add_to_sum, long_sum_call)

#endif
