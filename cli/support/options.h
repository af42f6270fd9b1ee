/* Reads a command line by a command's tables. */
#ifndef RYLE_CLI_OPTIONS_H
#define RYLE_CLI_OPTIONS_H

#include "support/command.h"

/* Fills the settings, and the rest of `call` from its argc and argv. Free it even on failure. */
ryle_status parse_options(const command *chosen, invocation *call, void *settings);
void free_invocation(invocation *call);

/* The shared options that a command takes, whose values lie in the invocation. */
enum { COMMON_OPTIONS = 4 };
void list_common_options(const command *chosen, option list[COMMON_OPTIONS + 1]);

#endif
