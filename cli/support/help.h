/* Help pages, made from the commands' tables. */
#ifndef RYLE_CLI_SUPPORT_HELP_H
#define RYLE_CLI_SUPPORT_HELP_H

#include "support/command.h"

void print_overview(FILE *stream);
void print_help(const invocation *call);

#endif
