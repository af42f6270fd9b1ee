/* The whole ultrasound imager, against the physics of a simulated scene. */
#ifndef RYLE_CHECKS_SELFTEST_ULTRASOUND_H
#define RYLE_CHECKS_SELFTEST_ULTRASOUND_H

#include <ryle/device.h>
#include <ryle/samples.h>

ryle_status check_ultrasound(ryle_device *device, ryle_type precision, bool by_svd);

#endif
