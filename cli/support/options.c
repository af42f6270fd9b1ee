#include "support/options.h"

#include "support/help.h"
#include "support/values.h"

#include <ctype.h>
#include <ryle/output.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const command *chosen;
  invocation *call;
  void *settings;
  option common[COMMON_OPTIONS + 1];
  const char **arguments;
  int given_count;
  int next; /* the index in argv of the next word */
} parser;

void list_common_options(const command *chosen, option list[COMMON_OPTIONS + 1]) {
  if (chosen->common & TAKES_OUTPUT) {
    *list++ = (option){"output", "FILE", parse_text, offsetof(invocation, output),
                       "the file to write; its extension picks the format"};
    *list++ = (option){"force", NULL, NULL, offsetof(invocation, force), "replace existing files"};
  }
  if (chosen->common & TAKES_DEVICE)
    *list++ = (option){"device", "NAME", parse_text, offsetof(invocation, device),
                       (chosen->common & TAKES_DEVICES) == TAKES_DEVICES
                           ? "only this one: auto, cpu, cuda[:N] or opencl[:N] (default: all)"
                           : "auto (the default), cpu, cuda[:N] or opencl[:N]"};
  if (chosen->common & TAKES_JSON)
    *list++ = (option){"json", NULL, NULL, offsetof(invocation, json), "print the result as JSON"};
  *list = (option){0};
}

bool option_given(const invocation *call, const char *name) {
  for (const char **each = call->given; *each; each++)
    if (!strcmp(*each, name)) return true;
  return false;
}

ryle_status check_writable(const invocation *call, const char *path) {
  return ryle_output_check(path, call->force, call->inputs, call->input_count);
}

FILE *report_stream(const invocation *call) {
  return call->output && !strcmp(call->output, "-") ? stderr : stdout;
}

ryle_status check_rivals(const invocation *call, const char *const pairs[][2], int count) {
  for (int i = 0; i < count; i++)
    if (option_given(call, pairs[i][0]) && option_given(call, pairs[i][1]))
      return FAIL(RYLE_INVALID, "give --%s or --%s, not both", pairs[i][0], pairs[i][1]);
  return RYLE_OK;
}

ryle_status check_table_output(const invocation *call) {
  static const char *const others[] = {".npy", ".uvh5", ".json", ".fits", ".png", ".xlsx", NULL};
  for (const char *const *each = others; call->output && *each; each++)
    if (ryle_path_has_extension(call->output, *each))
      return FAIL(RYLE_INVALID, "the output is %s, but %s writes a table; end its name in .csv",
                  call->output, call->argv[1]);
  return RYLE_OK;
}

static const option *search(const option *list, suggestion *name) {
  for (; list->name; list++) {
    if (!strcmp(list->name, name->typed)) return list;
    consider(name, list->name);
  }
  return NULL;
}

/* Finds an option and the struct that holds its value. */
static const option *find_option(parser *self, suggestion *name, char **holder) {
  for (const option_group *group = self->chosen->groups; group && group->options; group++) {
    const option *found = search(group->options, name);
    *holder = (char *)self->settings + group->offset;
    if (found) return found;
  }
  *holder = (char *)self->call;
  return search(self->common, name);
}

static ryle_status take_value(parser *self, const option *found, const char *text, void *value) {
  if (!found->value_name) {
    if (text) return FAIL(RYLE_INVALID, "--%s takes no value", found->name);
    *(bool *)value = true;
    return RYLE_OK;
  }
  const char *following = self->call->argv[self->next];
  if (!text && following && strncmp(following, "--", 2) != 0) {
    text = following; /* it may start with one dash, as a negative number does */
    self->next++;
  }
  if (!text || !*text)
    return FAIL(RYLE_INVALID, "--%s needs a value: %s", found->name, found->value_name);
  if (found->parse == parse_input_path) self->call->inputs[self->call->input_count++] = text;
  ryle_status status = found->parse(text, value);
  return status == RYLE_OK ? status : FAIL(status, "--%s: %s", found->name, ryle_error());
}

static ryle_status take_option(parser *self, const char *word) {
  int length = (int)strcspn(word, "="), dashes = word[1] == '-' ? 2 : 1;
  char name[64];
  snprintf(name, sizeof name, "%.*s", length - dashes, word + dashes);
  bool short_output = dashes == 1 && !strcmp(name, "o");
  suggestion nearest = {.typed = short_output ? "output" : name};
  char *holder;
  const option *found = find_option(self, &nearest, &holder);
  if (found && (dashes == 2 || short_output)) {
    self->call->given[self->given_count++] = found->name;
    return take_value(self, found, word[length] ? word + length + 1 : NULL, holder + found->offset);
  }
  if (found || nearest.best)
    return FAIL(RYLE_INVALID, "unknown option %.*s; did you mean --%s?", length, word,
                found ? found->name : nearest.best);
  return FAIL(RYLE_INVALID, "unknown option %.*s; ryle %s --help lists the options", length, word,
              self->chosen->name);
}

static ryle_status take_words(parser *self) {
  invocation *call = self->call;
  bool options_ended = false;
  while (self->next < call->argc) {
    const char *word = call->argv[self->next++];
    if (!options_ended && !strcmp(word, "--")) {
      options_ended = true;
    } else if (!options_ended && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1])) {
      TRY(take_option(self, word));
    } else {
      self->arguments[call->argument_count++] = word;
      self->call->inputs[self->call->input_count++] = word;
    }
  }
  return RYLE_OK;
}

static ryle_status check_call(const parser *self) {
  const command *chosen = self->chosen;
  const invocation *call = self->call;
  if (call->argument_count < chosen->least_arguments)
    return FAIL(RYLE_INVALID, "%s is missing; see ryle %s --help", chosen->arguments, chosen->name);
  if (call->argument_count > chosen->most_arguments)
    return FAIL(RYLE_INVALID, "unexpected argument \"%s\"; see ryle %s --help",
                call->arguments[chosen->most_arguments], chosen->name);
  if (call->json && report_stream(call) != stdout)
    return FAIL(RYLE_INVALID, "--json and -o - would share the standard output");
  if (call->output) return check_writable(call, call->output);
  if ((chosen->common & NEEDS_OUTPUT) == NEEDS_OUTPUT)
    return FAIL(RYLE_INVALID, "name the file to write with -o FILE");
  return RYLE_OK;
}

ryle_status parse_options(const command *chosen, invocation *call, void *settings) {
  size_t words = (size_t)call->argc;
  call->given = calloc(3 * words, sizeof *call->given); /* and the two lists after it */
  if (!call->given) return OUT_OF_MEMORY();
  call->inputs = call->given + 2 * words;
  parser self = {.chosen = chosen,
                 .call = call,
                 .settings = settings,
                 .arguments = call->given + words,
                 .next = 2};
  call->arguments = self.arguments;
  list_common_options(chosen, self.common);
  TRY(take_words(&self));
  return check_call(&self);
}

void free_invocation(invocation *call) { free(call->given); }
