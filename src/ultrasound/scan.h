/* From a config's probe and timing to the pixels, the frequencies and the echo model. */
#ifndef RYLE_ULTRASOUND_SCAN_H
#define RYLE_ULTRASOUND_SCAN_H

#include <ryle/echo_model.h>
#include <ryle/ultrasound.h>

/* The config's counts are checked and its defaults filled in. Sets the info's axes. */
ryle_status model_scan(ryle_device *device, const ryle_ultrasound_config *config,
                       ryle_ultrasound_info *info, ryle_echo_model **model);

#endif
