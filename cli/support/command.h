/* A command is one file that defines a `command`, and one row in main.c. */
#ifndef RYLE_CLI_COMMAND_H
#define RYLE_CLI_COMMAND_H

#include "core/error.h"

#include <stddef.h>
#include <stdio.h>

/* Stores the value that `text` stands for, or fails with the reason; the option's name is added.
 * values.h has the usual ones. An option that is given twice is parsed twice. */
typedef ryle_status value_parser(const char *text, void *value);

typedef struct {
  const char *name;       /* without dashes; NULL ends a list */
  const char *value_name; /* for the help, as "FILE"; NULL for a switch, which sets a bool */
  value_parser *parse;
  size_t offset; /* of the value, in the group's struct */
  const char *help;
} option;

/* Commands share a list of options by having its struct as a member of their settings. */
typedef struct {
  const char *title;
  const option *options; /* NULL ends a list */
  size_t offset;         /* of the group's struct, in the command's settings */
} option_group;

/* Options that mean the same in every command. */
enum {
  TAKES_OUTPUT = 1, /* -o and --force */
  NEEDS_OUTPUT = 3, /* the same, and -o must be given */
  TAKES_DEVICE = 4,
  TAKES_DEVICES = 20, /* the same, and without --device all of them count */
  TAKES_JSON = 8,
};

/* What the user typed, less the command's own options. */
typedef struct {
  const char *const *arguments; /* the words that are not options */
  int argument_count;
  const char **inputs; /* the arguments, and the values of parse_input_path */
  int input_count;
  const char *output; /* already checked: it may be written, and is not one of the arguments */
  const char *device; /* NULL if not given, which ryle_device_open takes as "auto" */
  bool force, json;
  const char **given; /* the names of the options that were given; NULL ends it */
  int argc;           /* the whole command line */
  char **argv;
} invocation;

enum { ANY_NUMBER = 1 << 30 };

typedef struct {
  const char *name;
  const char *summary;     /* one line, for `ryle --help` */
  const char *arguments;   /* for the usage line, as "FILE..." */
  const char *description; /* optional paragraphs, which are wrapped */
  const char *examples;    /* lines, which are printed as they are, indented */
  int least_arguments, most_arguments;
  unsigned common; /* TAKES_ bits */
  const option_group *groups;
  size_t settings_bytes;
  const void *defaults; /* the settings before any option; NULL is all zeros */
  /* A failure's message is printed. RYLE_INVALID exits with 2, for wrong usage; others with 1. */
  ryle_status (*run)(const invocation *call, void *settings);
} command;

bool option_given(const invocation *call, const char *name);

/* Refuses a file to write that exists without --force, or that is one of the inputs. */
ryle_status check_writable(const invocation *call, const char *path);

/* Where a result is printed for people: stdout, unless -o - has taken that. */
FILE *report_stream(const invocation *call);

/* Refuses a pair of options that exclude each other. */
ryle_status check_rivals(const invocation *call, const char *const pairs[][2], int count);

/* For a command whose -o is a table: refuses a name that promises another format. */
ryle_status check_table_output(const invocation *call);

#endif
