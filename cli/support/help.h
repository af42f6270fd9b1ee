/* Help pages, made from the commands' tables, and suggestions for misspelt names. */
#ifndef RYLE_CLI_HELP_H
#define RYLE_CLI_HELP_H

#include "support/command.h"

#include <stdio.h>

void print_overview(FILE *stream, const command *const *commands);
void print_help(const command *chosen);

/* Set `typed`, and consider each valid name. `best` stays NULL if none is close. */
typedef struct {
  const char *typed, *best;
  int distance;
} suggestion;

void consider(suggestion *nearest, const char *name);

#endif
