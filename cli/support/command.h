/* A command is one file that defines a `command`, and one row in main.c. */
#ifndef RYLE_CLI_SUPPORT_COMMAND_H
#define RYLE_CLI_SUPPORT_COMMAND_H

#include "settings/table.h"

#include <stdio.h>

/* Options that mean the same in every command. */
enum {
  TAKES_OUTPUT = 1, /* -o and --force */
  NEEDS_OUTPUT = 3, /* the same, and -o must be given */
  TAKES_DEVICE = 4,
  TAKES_DEVICES = 20, /* the same, and without --device all of them count */
  TAKES_JSON = 8,
  TAKES_FORCE = 32, /* without -o */
};

typedef struct command command;

/* What the user asked of one command, on the command line or in an observation file. */
typedef struct {
  const command *command;
  void *settings;         /* the command's own */
  form form;              /* over those and the options below */
  const char **arguments; /* the words that are not options */
  int argument_count;
  const char **inputs; /* the arguments, and the values of parse_input_path */
  int input_count;
  const char *output; /* already checked: it may be written, and is not one of the inputs */
  const char *device; /* NULL if not given, which ryle_device_open takes as "auto" */
  bool force, json;
  option_group general[4]; /* the tables of those four */
  int argc;                /* the whole command line */
  char **argv;
  const char *file;     /* the observation file that it comes from, or NULL */
  int line, input_line; /* of its product there, and of the input */
} invocation;

enum { ANY_NUMBER = 1 << 30 };

struct command {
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
  const struct product_type *product; /* of a command that an observation file may list */
};

/* In the order of `ryle --help`. NULL ends them. */
extern const command *const commands[];

bool option_given(const invocation *call, const char *name);

/* Refuses a file to write that exists without --force, or that is one of the inputs. */
ryle_status check_writable(const invocation *call, const char *path);

/* Where a result is printed for people: stdout, unless -o - has taken that. */
FILE *report_stream(const invocation *call);

/* For a command whose -o is a table: refuses a name that promises another format. */
ryle_status check_table_output(const invocation *call);

#endif
