/* What commands print, and Ctrl-C. Results go to stdout; warnings (ryle_warn), errors and progress
 * go to stderr. */
#ifndef RYLE_CLI_SUPPORT_TERMINAL_H
#define RYLE_CLI_SUPPORT_TERMINAL_H

#include "settings/spelling.h"

#include <jansson.h>
#include <ryle/status.h>
#include <stdio.h>

/* Prints text from a file or a user, with control characters and stray bytes as \xNN. */
void print_safe(FILE *stream, const char *text);

/* Prints "ryle: KIND: MESSAGE" on a line of stderr, with its settings spelt as the user gives them.
 */
void print_message(const char *kind, const char *message);

/* Set that spelling, before any other thread runs: as options, or as keys of an observation file.
 */
void spell_messages(const form *own, const form *others);
void spell_as_keys(const char *file);

/* Prints a word so that a shell reads it back. */
void print_shell_word(FILE *stream, const char *word);

/* As "1.57542 GHz" or "64 ms". The text lives as long as the enclosing block. */
enum { QUANTITY_BYTES = 48 };
const char *format_quantity(double value, const char *unit, char *text);
#define QUANTITY(value, unit) format_quantity(value, unit, (char[QUANTITY_BYTES]){0})

/* A JSON string of any bytes, or null for NULL; and a number, or null if it is not finite. */
json_t *json_text(const char *text);
json_t *json_number(double value);

/* Prints the value and releases it. NULL counts as a lack of memory. */
ryle_status print_json(json_t *value);

/* Shows progress if stderr is a terminal and the work takes long. It may be called often. A total
 * of 0 is unknown. End it before printing results. */
void show_progress(const char *label, double done, double total, const char *unit);
void end_progress(void);

/* The same, with a line of the caller's own. */
void show_status(const char *line);

/* From this call on, Ctrl-C, SIGTERM and SIGHUP make a blocked read fail with EINTR, and
 * interrupted() true. The command then closes a valid file of what was done. */
void catch_interrupts(void);
bool interrupted(void);

/* Those signals are how live input ends. They cut any other work short: its files replace none, and
 * the process ends by that signal, so that a shell's loop or a batch system knows. */
void describe_to_interrupts(bool live_input, bool in_team);
bool cut_short(void);
void end_if_cut_short(void);

#endif
