/* Tests a fit of gains against the baselines, in each part of the band and of the file. A wrong
 * delay, a second source or a group with a signal of its own all leave much of it unexplained. */
#ifndef RYLE_CALIBRATION_GAIN_CHECK_H
#define RYLE_CALIBRATION_GAIN_CHECK_H

#include "calibration/gain_fit.h"

/* Sets `explained` for the antennas that have a gain, and `failed` for those that fit worst, if
 * they fail. Returns how many those are. */
int64_t gain_fit_check(gain_fit *fit);

#endif
