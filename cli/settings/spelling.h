/* Naming a setting as the user spells it.
 *
 * Messages name settings in backticks: the libraries by their members, as `rate` or
 * `channelizer.channels`, and the command by its options, as `phase-centre`. */
#ifndef RYLE_CLI_SETTINGS_SPELLING_H
#define RYLE_CLI_SETTINGS_SPELLING_H

#include "settings/table.h"

typedef struct {
  const form *own;    /* the settings at hand */
  const form *others; /* for a message that gives advice on another command */
  bool as_keys;       /* `phase-centre` of an observation file, and not --phase-centre */
} spelling;

enum { SPELT_BYTES = 4096 };

/* Copies the message with its settings respelt. It returns the first of them that was given in
 * `own`, which is the likeliest to be at fault, or NULL. */
const field *respell(const spelling *style, const char *message, char spelt[SPELT_BYTES]);

#endif
