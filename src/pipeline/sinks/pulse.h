/* The pulse in a profile, and its signal-to-noise ratio. */
#ifndef RYLE_PIPELINE_SINKS_PULSE_H
#define RYLE_PIPELINE_SINKS_PULSE_H

#include <ryle/pulsar.h>

/* The profile has a mean of about 0. Bins with a count of 0 take no part in the noise. The ratio is
 * NaN if too few bins are left to measure that. */
ryle_pulse find_pulse(const double *profile, const double *counts, int64_t bins);

#endif
