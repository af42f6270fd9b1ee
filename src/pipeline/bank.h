/* A filter and its output buffer, which it hands on each time it is full. */
#ifndef RYLE_PIPELINE_BANK_H
#define RYLE_PIPELINE_BANK_H

#include "pipeline/flow.h"

#include <ryle/filter.h>

typedef struct {
  lane on;
  ryle_filter *filter;
  ryle_filter_info info;
  flow_format output;
  consumer next;
  void *spectra;
  uint8_t *flags;
  int64_t max_delay;
  int64_t skipped;       /* spectra at the start that are not handed on; the owner may set it */
  int64_t period;        /* if the owner sets it, each so many spectra end a block too */
  int64_t taken;         /* samples so far */
  int64_t made, waiting; /* spectra so far, and those in the buffer */
  int64_t flagged_until; /* no sample from this one on was flagged */
  int64_t blank_from;    /* every sample from this one on was in a blank block */
  int64_t idle,
      waiting_blanks; /* spectra made of those without the filter: all, and in the buffer */
} bank;

/* The members of `config` that describe the input, the sideband apart, are taken from `input`. */
ryle_status bank_init(bank *stage, lane on, const flow_format *input, ryle_filter_config config);
void bank_free(bank *stage);
ryle_status bank_take(void *stage, const flow_block *block);

/* Hands on the spectra that wait. */
ryle_status bank_flush(bank *stage);

/* The first sample of the next spectrum, as the filter counts: delays and gains can still be
 * changed from there. */
static inline int64_t bank_position(const bank *stage) {
  return (stage->made - stage->idle) * stage->info.step;
}

#endif
