/* Suggestions for misspelt names. */
#ifndef RYLE_CLI_SETTINGS_SUGGESTION_H
#define RYLE_CLI_SETTINGS_SUGGESTION_H

/* Set `typed`, and consider each valid name. `best` stays NULL if none is close. */
typedef struct {
  const char *typed, *best;
  int distance;
} suggestion;

void consider(suggestion *nearest, const char *name);

#endif
