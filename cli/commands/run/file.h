/* An observation file as it is written: keys and values with their lines, before any has a meaning.
 */
#ifndef RYLE_CLI_COMMANDS_RUN_FILE_H
#define RYLE_CLI_COMMANDS_RUN_FILE_H

#include "core/error.h"

typedef struct {
  const char *key;     /* in lower case, with dashes for underscores and none in front */
  const char **values; /* several if it has a list */
  int count;           /* 0 for null */
  int line;
} entry;

typedef struct {
  entry *entries; /* their keys differ */
  int count;
  int line;
} section;

typedef struct {
  const char *path;
  section top;
  section *products;
  int product_count;
  struct allocation *allocations;
} observation_file;

/* Free the file whatever the outcome. */
ryle_status read_observation_file(const char *path, observation_file *file);
void free_observation_file(observation_file *file);

/* Zeroed memory, and printf's text, that last as long as the file. NULL if there is no room. */
void *file_alloc(observation_file *file, size_t bytes);
char *file_text(observation_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const entry *find_entry(const section *within, const char *key);

#define MISTAKE(file, line, ...)                                                                   \
  (ryle_set_error(__VA_ARGS__),                                                                    \
   FAIL(RYLE_INVALID, "%s, line %d: %s", (file)->path, (int)(line), ryle_error()))

#endif
