/* From an observation file's keys to an invocation for each of its products. */
#ifndef RYLE_CLI_COMMANDS_RUN_OBSERVATION_H
#define RYLE_CLI_COMMANDS_RUN_OBSERVATION_H

#include "commands/run/file.h"
#include "support/command.h"

/* `calls` are zeros, one for each product; free them whatever the outcome. The first one gets the
 * settings that all share. The options of `run` go before the file's. */
ryle_status describe_products(observation_file *file, const invocation *run, invocation *calls);

#endif
