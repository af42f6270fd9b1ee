/* A dedispersion problem as text. Shared by selftest and bench. */
#ifndef RYLE_CHECKS_CASES_DEDISPERSING_H
#define RYLE_CHECKS_CASES_DEDISPERSING_H

#include <ryle/dedisperser.h>

enum { MOST_TRIAL_DMS = 64 };

typedef enum {
  SIGNAL_NOISE,
  SIGNAL_TONE,     /* at full scale */
  SIGNAL_DC,       /* the lowest value throughout */
  SIGNAL_BESIDE,   /* noise of rms 1 and a tone of amplitude 120 */
  SIGNAL_DISPERSED /* a full-scale sweep that dedispersion gathers into one sample */
} test_signal;

typedef struct {
  ryle_dedisperser_config config;
  ryle_dedisperser_info info; /* the sizes alone */
  ryle_layout layout;         /* resolved */
  double dms[MOST_TRIAL_DMS];
  test_signal signal;
  int64_t segments; /* whole ones, in one buffer of each series */
} dedispersing;

/* The config points into the struct, which therefore must not move. A buffer has whole steps or,
 * if it is to hold a `whole_stream`, the segments and a part of one more. */
ryle_status read_dedispersing(const char *text, bool whole_stream, dedispersing *problem);

/* The most that a variant's rms error may be, as a part of the output's rms. */
double dedispersion_tolerance(ryle_type precision, ryle_detection detection);

/* Where a sample's real part (0) or imaginary part (1) lies, less the time's offset. */
int64_t part_offset(const dedispersing *problem, int64_t channel, int64_t receiver, int64_t pol,
                    int part);

#endif
