/* What the files of the dedisperser's selftest share. */
#ifndef RYLE_CHECKS_SELFTEST_DEDISPERSER_H
#define RYLE_CHECKS_SELFTEST_DEDISPERSER_H

#include "cases/dedispersing.h"
#include "selftest/selftest.h"

/* In turns a sample. It lies between the bins of every transform. */
static const double TEST_TONE = 0.1234567;

/* All that one stream gave. */
typedef struct {
  float *values;
  uint8_t *flags;
  int64_t outputs;
} dedispersed;

bool next_dedispersion(int index, bool quick, uint64_t *random, char text[SELFTEST_PROBLEM_BYTES]);

/* Fills zeroed buffers of the problem's sizes. */
ryle_status make_dedisperser_inputs(const dedispersing *problem, uint64_t *random, void *samples,
                                    uint8_t *flags);

ryle_status compare_dedispersed(const dedispersing *problem, ryle_type precision,
                                const dedispersed *got, const dedispersed *expected);

#endif
