/* The model matrix of a scan in 1 bit: which samples and frequencies it takes, and its echo model.
 */
#ifndef RYLE_ULTRASOUND_MATRIX_SIGN_MODEL_H
#define RYLE_ULTRASOUND_MATRIX_SIGN_MODEL_H

#include "ultrasound/matrix/frames.h"
#include "ultrasound/scan.h"

#include <ryle/echo_model.h>

/* Sets the info's frequencies. */
ryle_status model_signs(ryle_device *device, const scan *geometry, ryle_ultrasound_info *info,
                        trace_gate *gate, ryle_echo_model **model);

#endif
