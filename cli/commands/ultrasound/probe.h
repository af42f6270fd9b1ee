/* The timing, the probe and the waves of ryle ultrasound: the options, and else what the file
 * tells. */
#ifndef RYLE_CLI_COMMANDS_ULTRASOUND_PROBE_H
#define RYLE_CLI_COMMANDS_ULTRASOUND_PROBE_H

#include "commands/ultrasound/acquisition.h"

/* Completes the config, whose type and elements are known, with all but the pixels. */
ryle_status describe_probe(const invocation *call, const ultrasound_settings *settings,
                           acquisition *self);

#endif
