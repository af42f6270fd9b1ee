/* The paths in an observation file, for which no shell stands in. */
#ifndef RYLE_CLI_COMMANDS_RUN_PATHS_H
#define RYLE_CLI_COMMANDS_RUN_PATHS_H

#include "commands/run/file.h"
#include "support/command.h"

/* A relative path counts from the file's folder, and ~/ is the home folder. */
ryle_status path_from_file(observation_file *file, const char *written, const char **path);

/* Gives each product the files of `input` as its arguments, with patterns such as *.raw expanded.
 */
ryle_status give_input(observation_file *file, invocation *calls);

#endif
