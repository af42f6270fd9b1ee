/* Putting the file and the line before a message about a product of an observation file. */
#ifndef RYLE_CLI_SUPPORT_LOCATING_H
#define RYLE_CLI_SUPPORT_LOCATING_H

#include "settings/spelling.h"
#include "support/command.h"

#include <limits.h>

enum { LOCATED_BYTES = PATH_MAX + SPELT_BYTES + 32 };

/* The line is that of the setting or the file that the message names, and else `line`. */
void locate_message(const invocation *call, int line, const char *message,
                    char located[LOCATED_BYTES]);

/* These pass a status on. They leave alone the message of a call from the command line, and else
 * fall back on the line of the product or of the input. */
ryle_status locate_failure(const invocation *call, ryle_status status);
ryle_status locate_input_failure(const invocation *call, ryle_status status);

#endif
